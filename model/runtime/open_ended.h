// Runs the steps that allocate their own outputs, as large as the data has
// them.

#ifndef STRIDER_MODEL_RUNTIME_OPEN_ENDED_H_
#define STRIDER_MODEL_RUNTIME_OPEN_ENDED_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/model/program/step.h"

namespace strider::model {

// Runs the step's subgraph of that number, on these inputs and the captures.
using SubgraphRunner = absl::FunctionRef<absl::StatusOr<std::vector<Tensor>>(
    int which, std::vector<ConstTensorView> inputs)>;

// In the order of those numbers.
std::vector<const Graph*> SubgraphsOf(const Step& step);

// `inputs` are the step's without the captures. All tensors are contiguous.
absl::StatusOr<std::vector<Tensor>> RunOpenEndedStep(
    const Step& step, absl::Span<const ConstTensorView> inputs,
    SubgraphRunner run_subgraph);

}  // namespace strider::model

#endif  // STRIDER_MODEL_RUNTIME_OPEN_ENDED_H_
