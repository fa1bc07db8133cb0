// The functions of elements that have no tuned kernel: those of integers and
// bools, and a few of floats. Each is one row of plain_functions.cc.

#ifndef STRIDER_MODEL_OPERATORS_PLAIN_FUNCTIONS_H_
#define STRIDER_MODEL_OPERATORS_PLAIN_FUNCTIONS_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "strider/model/operators/call.h"

namespace strider::model {

// The row of that name, applied to the call's inputs with broadcasting.
// Unimplemented if there is none for their type.
absl::StatusOr<Step> PlainStep(std::string_view name, Call& call);

// Input 1's shape, as it lines up with input 0. Before opset 7, `axis` says
// where in the first the axes of the second begin.
absl::StatusOr<Shape> AlignedShape(Call& call);

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_PLAIN_FUNCTIONS_H_
