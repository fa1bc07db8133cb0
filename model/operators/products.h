// What float and int8 products read from their nodes alike.

#ifndef STRIDER_MODEL_OPERATORS_PRODUCTS_H_
#define STRIDER_MODEL_OPERATORS_PRODUCTS_H_

#include "absl/status/statusor.h"
#include "strider/model/operators/call.h"
#include "strider/model/program/step.h"

namespace strider::model {

// `outputs` sums of `depth` products each.
Cost DotProductsCost(int64_t outputs, int64_t depth, bool bias);

// A float convolution of input 0, still without its weights and its bias. The
// arguments say which inputs those are.
absl::StatusOr<Step> ReadConv(Call& call, int weight_input, int bias_input);

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_PRODUCTS_H_
