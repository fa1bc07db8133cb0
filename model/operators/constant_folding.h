// Turns a node whose inputs are all constant into constants.

#ifndef STRIDER_MODEL_OPERATORS_CONSTANT_FOLDING_H_
#define STRIDER_MODEL_OPERATORS_CONSTANT_FOLDING_H_

#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/program/program.h"

namespace strider::model {

// Gives the node's outputs their types, and says whether it made them all
// constant, so that the step need not run. Small results that involve no
// weights are computed at once, because shapes depend on them; the rest only
// when they are loaded.
absl::StatusOr<bool> DefineOutputs(const Node& node, const Step& step,
                                   std::vector<ValueInfo>& values);

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_CONSTANT_FOLDING_H_
