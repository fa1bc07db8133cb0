// Shapes and costs of a graph at given input shapes, in one pass over it.
//
// Where a size depends on the data, the layers from there on wait for a later
// stage, which is analyzed once the earlier ones have run. Most models have
// one.

#ifndef STRIDER_MODEL_ANALYSIS_ANALYSIS_H_
#define STRIDER_MODEL_ANALYSIS_ANALYSIS_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/model/graph/graph.h"
#include "strider/model/program/program.h"

namespace strider::model {

// A node that is left once constants are folded.
struct Layer {
  // kPast also stands for a layer that waited, and then folded into a constant.
  enum class When { kPast, kNow, kLater };

  bool is_counted() const { return step && !step->is_open_ended(); }

  const Node* node = nullptr;
  std::string name;  // Dotted.
  int module = 0;    // The one in which it is listed.
  // Absent if the operator, or the shape of an input, is unknown.
  std::optional<Step> step;
  int64_t bytes_read = 0;
  int64_t bytes_written = 0;
  When when = When::kNow;
};

// Refers to the graph, which must outlive it. No sum of costs or of bytes over
// the layers overflows.
struct Analysis {
  bool waits() const { return !data_dependent.empty(); }
  std::string DataNotice() const;  // A sentence that says what for.

  const Graph* graph = nullptr;
  std::vector<ValueInfo> values;  // By ValueId.
  std::vector<Layer> layers;
  // Each operator that cannot run, once, with the reason if it has one.
  std::vector<std::string> unsupported;
  // Likewise, those for whose sake there is another stage.
  std::vector<std::string> data_dependent;
  std::vector<std::string> notices;
  // What this stage is given. Its results are the graph's outputs that need not
  // wait, and then what it makes for open-ended steps and for later stages.
  std::vector<ValueId> inputs;
  std::vector<ValueId> results;
};

// `input_shapes` has one for each input, or none for the graph's own.
absl::StatusOr<Analysis> Analyze(const Graph& graph,
                                 absl::Span<const Shape> input_shapes);

// What is known of the tensors that a stage starts from. They may be constant.
using Given = std::vector<std::pair<ValueId, ValueInfo>>;

absl::StatusOr<Analysis> AnalyzeFirstStage(const Graph& graph,
                                           const Given& given);

// It has the same layers as `previous`.
absl::StatusOr<Analysis> AnalyzeNextStage(Analysis previous,
                                          const Given& given);

// Fails, naming them all, if the graph has operators that cannot run at any
// shape. Those in subgraphs alone are let be, since no run may enter them.
absl::Status CheckRunnable(const Graph& graph);

// One step for each layer of the stage that is not open-ended. Fails, naming
// them all, if operators are unknown.
absl::StatusOr<Program> ProgramOf(const Analysis& analysis);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ANALYSIS_ANALYSIS_H_
