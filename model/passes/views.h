// Sees through the steps that only move a tensor's elements, or scale them all.

#ifndef STRIDER_MODEL_PASSES_VIEWS_H_
#define STRIDER_MODEL_PASSES_VIEWS_H_

#include "strider/model/passes/rewriter.h"

namespace strider::model {

// The elements of a value are `scale` times those of `view` of `base`.
struct Traced {
  ValueId base;
  StridedView view;
  float scale = 1;
};

StridedView WholeView(const Shape& shape);

// As far back as strides can express.
Traced Trace(const Rewriter& rewriter, ValueId id);

// The view of the same elements with the axes in that order.
StridedView Permuted(const StridedView& view, const Integers& order);

}  // namespace strider::model

#endif  // STRIDER_MODEL_PASSES_VIEWS_H_
