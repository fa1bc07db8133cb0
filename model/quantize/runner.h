// Runs the first stage of a graph on batches of any shape.

#ifndef STRIDER_MODEL_QUANTIZE_RUNNER_H_
#define STRIDER_MODEL_QUANTIZE_RUNNER_H_

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "strider/model/quantize/batches.h"
#include "strider/model/runtime/engine.h"

namespace strider::model {

class Runner {
 public:
  // `owners` may give each value the number of the unit that makes it, or -1.
  Runner(Graph graph, Context& context, std::vector<Tap> taps = {},
         std::vector<int> owners = {})
      : graph_(std::move(graph)),
        context_(context),
        taps_(std::move(taps)),
        owners_(std::move(owners)) {}

  // If a unit is given, the steps of all the others are left out. Plans again
  // when the shapes change.
  absl::Status Run(Inputs inputs, std::optional<int> only = std::nullopt);

  // Returns the whole run's time, and adds to that of each unit.
  absl::StatusOr<double> Time(Inputs inputs, absl::Span<double> unit_ms);

  // Of the last run. They are channels-last.
  const std::vector<Tensor>& results() const { return results_; }

 private:
  absl::Status PlanFor(Inputs inputs);
  absl::Status Launch(Inputs inputs, absl::Span<double> step_ms);

  Graph graph_;
  Context& context_;
  std::vector<Tap> taps_;
  std::vector<int> owners_;
  std::vector<Shape> shapes_;
  std::unique_ptr<Engine> engine_;
  Frame frame_;
  std::vector<int> step_owners_;
  std::vector<Tensor> results_;
};

// For a run that is only for the sake of its taps.
inline Graph WithoutOutputs(Graph graph) {
  graph.outputs.clear();
  return graph;
}

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_RUNNER_H_
