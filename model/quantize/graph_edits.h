// Changes to a graph, and facts about it, that the quantizer's stages share.

#ifndef STRIDER_MODEL_QUANTIZE_GRAPH_EDITS_H_
#define STRIDER_MODEL_QUANTIZE_GRAPH_EDITS_H_

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/analysis/analysis.h"
#include "strider/model/graph/graph.h"

namespace strider::model {

// Of Conv and Gemm.
inline constexpr int kBiasInput = 2;

inline void SetInput(Node& node, int input, ValueId value) {
  if (std::ssize(node.inputs) <= input) node.inputs.resize(input + 1, kNoValue);
  node.inputs[input] = value;
}

// Drops the nodes and the constants on which no output depends.
inline void Prune(Graph& graph) {
  std::vector<bool> needed(graph.values.size());
  for (const Output& output : graph.outputs) needed[output.value] = true;
  const auto is_idle = [&](const Node& node) {
    return std::ranges::none_of(
        node.outputs, [&](ValueId id) { return id != kNoValue && needed[id]; });
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (is_idle(*node)) continue;
    for (const ValueId id : node->inputs) {
      if (id != kNoValue) needed[id] = true;
    }
  }
  std::erase_if(graph.nodes, is_idle);
  for (size_t id = 0; id < needed.size(); ++id) {
    if (!needed[id]) graph.values[id].constant = nullptr;
  }
}

// For each value, whether the file alone decides it. An analysis also folds
// what follows from the inputs' shapes, which may differ in another run.
std::vector<bool> FixedValues(const Graph& graph);

// Rewrites the nodes of older opsets, in subgraphs too, as those of opset 13.
// `values` has what is known of the graph's, and may be empty.
absl::Status UpgradeOpset(Graph& graph, absl::Span<const ValueInfo> values);

// The same function in valid ONNX of opset 13 or later, which weights with a
// scale for each channel need. Batch norms and other arithmetic with constants
// are folded into their convolutions, and every input and output declares its
// axes. All operators must be known.
absl::StatusOr<Graph> Standardize(const Analysis& analysis);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_GRAPH_EDITS_H_
