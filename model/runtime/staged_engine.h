// Runs a graph on inputs of any shapes: the inside of a Session. Where sizes
// depend on the data there are several stages, each an Engine for the layers
// whose sizes are known by then. The open-ended steps, such as
// NonMaxSuppression and Loop, run between them.

#ifndef STRIDER_MODEL_RUNTIME_STAGED_ENGINE_H_
#define STRIDER_MODEL_RUNTIME_STAGED_ENGINE_H_

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/model/runtime/engine.h"
#include "strider/model/runtime/run_record.h"
#include "strider/model/runtime/stage_cache.h"

namespace strider::model {

// On a CPU, and thread-safe. It refers to the graph, and to any store.
class StagedEngine {
 public:
  struct Options {
    EngineOptions engine;
    int max_plans = 1;     // For each stage.
    bool records = false;  // Whether Run() may be given a record.
    // Only for a subgraph: for each input, null or a constant that stands for
    // it.
    std::optional<std::vector<ConstantPtr>> fixed;
  };

  StagedEngine(const Graph& graph, Options options);

  // `inputs` are those that are not fixed, in either layout. If there are
  // `outputs`, it fills those and returns none; then a run of one stage
  // allocates nothing, once that is planned and the frame has grown.
  absl::StatusOr<std::vector<Tensor>> Run(
      Context& context, Frame& frame, absl::Span<const ConstTensorView> inputs,
      std::optional<absl::Span<const TensorView>> outputs = std::nullopt,
      RunRecord* record = nullptr) const;

 private:
  class Tensors;

  // `previous` is null for the first.
  absl::StatusOr<std::shared_ptr<const Stage>> StageFor(
      const Context& context, const Stage* previous,
      absl::Span<const ValueId> ids,
      absl::Span<const ConstTensorView> views) const;
  absl::StatusOr<Analysis> Analyze(absl::Span<const ValueId> ids,
                                   absl::Span<const ConstTensorView> views,
                                   const Stage* previous, Stage& stage) const;
  void AddOpenEnded(Stage& stage) const;
  absl::Status RunOpenEnded(Context& context, Frame& frame, const Stage& stage,
                            const Stage::OpenEnded& open, Tensors& tensors,
                            RunRecord::OpenEnded* record) const;

  const Graph& graph_;
  const Options options_;
  std::vector<ValueId> inputs_;  // Those that are not fixed.
  mutable StageCache stages_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_RUNTIME_STAGED_ENGINE_H_
