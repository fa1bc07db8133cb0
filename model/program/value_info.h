// What is known of a value once the input shapes are.

#ifndef STRIDER_MODEL_PROGRAM_VALUE_INFO_H_
#define STRIDER_MODEL_PROGRAM_VALUE_INFO_H_

#include <memory>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "strider/model/graph/graph.h"
#include "strider/model/program/step.h"

namespace strider::model {

struct ValueInfo {
  static ValueInfo Of(const ConstantPtr& constant) {
    return {.type = constant->type, .constant = constant};
  }

  std::optional<TensorType> type;  // Absent behind an unknown operator.
  ConstantPtr constant;
  // The step that loading `constant` runs, if any.
  std::shared_ptr<const Step> folded_from;
  // The learnable constants of the graph that `constant` is made from.
  absl::InlinedVector<ValueId, 1> parameters;
  // The loads and kernel runs that loading `constant` takes.
  int work = 1;
  // The bytes that those runs write, and their FLOPs.
  double effort = 0;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_PROGRAM_VALUE_INFO_H_
