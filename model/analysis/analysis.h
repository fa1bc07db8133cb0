// Shapes and costs of a graph at given input shapes, in one pass over it.

#ifndef STRIDER_MODEL_ANALYSIS_ANALYSIS_H_
#define STRIDER_MODEL_ANALYSIS_ANALYSIS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/model/graph/graph.h"
#include "strider/model/program/program.h"

namespace strider::model {

// A node that is left once constants are folded.
struct Layer {
  const Node* node = nullptr;
  std::string name;  // Dotted.
  int module = 0;    // The one in which it is listed.
  // Absent if the operator, or the shape of an input, is unknown.
  std::optional<Step> step;
  int64_t bytes_read = 0;
  int64_t bytes_written = 0;
};

// Refers to the graph, which must outlive it. No sum of costs or of bytes over
// the layers overflows.
struct Analysis {
  const Graph* graph = nullptr;
  std::vector<ValueInfo> values;  // By ValueId.
  std::vector<Layer> layers;
  // Each operator that cannot run, once, with the reason if it has one.
  std::vector<std::string> unsupported;
  std::vector<std::string> notices;
};

// `input_shapes` has one for each input, or none for the graph's own.
absl::StatusOr<Analysis> Analyze(const Graph& graph,
                                 absl::Span<const Shape> input_shapes);

// One step for each layer. Fails, naming them all, if operators are unknown.
absl::StatusOr<Program> ProgramOf(const Analysis& analysis);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ANALYSIS_ANALYSIS_H_
