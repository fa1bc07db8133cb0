// Runs a graph whose sizes may depend on the data. Each stage is an Engine for
// the layers whose sizes are known by then. The open-ended steps, such as
// NonMaxSuppression and Loop, run between the stages.
//
// A stage is kept, and planned anew only when a run brings it other sizes.

#ifndef STRIDER_MODEL_RUNTIME_STAGED_ENGINE_H_
#define STRIDER_MODEL_RUNTIME_STAGED_ENGINE_H_

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/model/analysis/analysis.h"
#include "strider/model/runtime/engine.h"

namespace strider::model {

// On a CPU. It refers to the graph.
class StagedEngine {
 public:
  struct Options {
    Layout layout = Layout::kContiguous;  // Of the inputs and the outputs.
    bool fuse = true;
    Precision precision = Precision::kFloat32;
    // Empty, or for each input a constant that stands for it, or null.
    std::vector<ConstantPtr> fixed;
  };

  // A layer that runs after its stage's engine.
  struct OpenEnded {
    int layer;
    std::vector<std::unique_ptr<StagedEngine>> subgraphs;
    Cost cost;  // In the last run, as are the types.
    std::vector<TensorType> output_types;
  };

  struct Stage {
    // What it was planned for: the tensors' types, and the bytes of those whose
    // values decided a size.
    std::map<ValueId, TensorType> types;
    std::map<ValueId, std::string> settings;
    Analysis analysis;
    std::unique_ptr<Engine> engine;
    std::vector<OpenEnded> open_ended;
  };

  StagedEngine(const Graph& graph, Options options)
      : graph_(graph), options_(std::move(options)) {}

  // `inputs` are those that are not fixed. If there is a `step_ms`, it receives
  // the time of each stage's steps and then of its open-ended layers.
  absl::StatusOr<std::vector<Tensor>> Run(
      Context& context, absl::Span<const ConstTensorView> inputs,
      std::vector<double>* step_ms = nullptr);

  // These three describe the last run, which has succeeded.
  const std::vector<Stage>& stages() const { return stages_; }
  Analysis Resolved() const;  // With the shapes and the cost of every layer.
  Cost TotalCost() const;

 private:
  class Tensors;

  absl::Status Plan(const Context& context, size_t index,
                    const Tensors& tensors);
  absl::Status RunOpenEnded(Context& context, const Analysis& analysis,
                            OpenEnded& open, Tensors& tensors) const;

  const Graph& graph_;
  const Options options_;
  std::vector<Stage> stages_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_RUNTIME_STAGED_ENGINE_H_
