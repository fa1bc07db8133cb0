#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "strider/core/status_macros.h"
#include "strider/model/analysis/layer_names.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/table.h"
#include "strider/model/program/weights.h"
#include "strider/model/quantize/graph_edits.h"
#include "strider/model/quantize/other_runtimes.h"

namespace strider::model {
namespace {

// ONNX has no such operator, but these two special cases.
absl::Status ReplaceAdaptivePool(const Shape& input, const Shape& output,
                                 Node& node) {
  node.attributes.clear();
  node.op = "GlobalAveragePool";
  if (output[2] == 1 && output[3] == 1) return absl::OkStatus();
  if (input[2] % output[2] != 0 || input[3] % output[3] != 0) {
    return Unsupported("ONNX cannot pool ", input, " to ", output,
                       ", as the windows differ in size");
  }
  const Integers window = {input[2] / output[2], input[3] / output[3]};
  node.op = "AveragePool";
  node.attributes = {{"kernel_shape", window}, {"strides", window}};
  return absl::OkStatus();
}

// Drops what only Strider, or only training, has a use for.
absl::Status Simplify(const Analysis& analysis, absl::Span<const int> reads,
                      Node& node) {
  if (node.op == "MaxPool") {
    node.attributes.erase("count_include_pad");
  } else if (node.op == "AveragePool") {
    // ONNX Runtime's int8 kernel refuses the attribute, whatever its value.
    if (const auto dilations = Call(node).Get<Integers>("dilations");
        dilations && *dilations == Integers(dilations->size(), 1)) {
      node.attributes.erase("dilations");
    }
  } else if (node.op == "Dropout") {
    if (Call(node).HasOutput(1) && reads[node.outputs[1]] > 0) {
      return absl::OkStatus();
    }
    node.op = "Identity";
    node.attributes.clear();
    node.inputs.resize(1);
    node.outputs.resize(1);
  } else if (node.op == "AdaptiveAveragePool") {
    return ReplaceAdaptivePool(analysis.values[node.inputs[0]].type->shape,
                               analysis.values[node.outputs[0]].type->shape,
                               node);
  }
  return absl::OkStatus();
}

// A convolution with constant weights, as it stands after any merges.
struct Merged {
  Node* node = nullptr;
  Step step;
};

// `conv` takes over the output of `norm`.
absl::Status Merge(Graph& graph, Merged& conv, Node& norm,
                   const op::BatchNorm& statistics) {
  FoldBatchNorm(statistics, conv.step);
  for (ConstantPtr* constant :
       {&WeightsOf(conv.step)->values, &conv.step.epilogue.bias}) {
    STRIDER_ASSIGN_OR_RETURN(Tensor values, (*constant)->Load());
    *constant = ConstantOf(std::move(values));
  }
  Node& node = *conv.node;
  const std::string name = graph.values[node.inputs[1]].name;
  node.inputs = {node.inputs[0],
                 graph.AddValue({name, WeightsOf(conv.step)->values}),
                 graph.AddValue({name + "_bias", conv.step.epilogue.bias})};
  node.outputs = std::exchange(norm.outputs, {});
  return absl::OkStatus();
}

// Each part can then keep its input's integers. Only sizes that the file states
// hold for every input.
void SplitIntoSlices(Graph& graph, absl::Span<const Step* const> steps) {
  std::vector<Node> nodes;
  for (Node& node : std::exchange(graph.nodes, {})) {
    const bool stated = node.op == "Split" && node.inputs.size() == 2 &&
                        node.inputs[1] != kNoValue &&
                        graph.values[node.inputs[1]].constant &&
                        node.outputs[0] != kNoValue;
    const Step* step = stated && node.outputs[0] < std::ssize(steps)
                           ? steps[node.outputs[0]]
                           : nullptr;
    if (step == nullptr || !step->As<op::Split>() ||
        step->outputs.size() != node.outputs.size()) {
      nodes.push_back(std::move(node));
      continue;
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const nn::SliceRange& range = step->As<op::Split>()->parts[i];
      Node& slice = nodes.emplace_back(node);
      slice.op = "Slice";
      slice.attributes.clear();
      slice.inputs.resize(1);
      slice.outputs = {node.outputs[i]};
      for (const int64_t value : {range.start, range.stop, range.axis})
        slice.inputs.push_back(
            graph.AddValue({"slice", ConstantWith<int64_t>({1}, {value})}));
    }
  }
  graph.nodes = std::move(nodes);
}

void DeclareAxes(const Analysis& analysis, Graph& graph) {
  for (const ValueId id : graph.inputs) {
    const Shape& shape = analysis.values[id].type->shape;
    auto& axes = graph.values[id].declared->axes;
    if (!axes) axes.emplace(shape.rank());
    for (int i = 0; i < shape.rank(); ++i) {
      // A file cannot hold the default sizes of a model that was built in code.
      DeclaredAxis& axis = (*axes)[i];
      if (!axis.size || axis.fixed) continue;
      axis = i == 0 ? DeclaredAxis{.symbol = "batch"}
                    : DeclaredAxis{.size = shape[i], .fixed = true};
    }
  }
  for (const Output& output : graph.outputs) {
    if (!analysis.values[output.value].type) continue;
    const TensorType& type = *analysis.values[output.value].type;
    std::optional<DeclaredType>& declared = graph.values[output.value].declared;
    if (!declared) declared.emplace();
    declared->dtype = type.dtype;
    if (!declared->axes) declared->axes.emplace(type.shape.rank());
  }
}

}  // namespace

std::vector<bool> FixedValues(const Graph& graph) {
  std::vector<bool> fixed;
  fixed.reserve(graph.values.size());
  for (const Value& value : graph.values)
    fixed.push_back(value.constant != nullptr);
  for (const Node& node : graph.nodes) {
    const bool all = std::ranges::all_of(
        node.inputs, [&](ValueId id) { return id == kNoValue || fixed[id]; });
    for (const ValueId id : node.outputs) {
      if (id != kNoValue) fixed[id] = all;
    }
  }
  return fixed;
}

absl::StatusOr<Graph> Standardize(const Analysis& analysis) {
  Graph graph = *analysis.graph;
  Prune(graph);
  const std::vector<int> reads = CountReads(graph);
  // By their first output.
  std::vector<const Step*> steps(graph.values.size(), nullptr);
  for (const Layer& layer : analysis.layers) {
    if (layer.when != Layer::When::kNow || layer.node->outputs[0] == kNoValue)
      continue;
    steps[layer.node->outputs[0]] = &*layer.step;
  }
  const std::vector<bool> fixed = FixedValues(graph);
  absl::flat_hash_map<ValueId, Merged> convs;  // By their outputs.
  for (Node& node : graph.nodes) {
    const std::string place = DescribeNode(graph.modules, node);
    STRIDER_RETURN_IF_ERROR(At(place, Simplify(analysis, reads, node)));
    const Step* step =
        Call(node).HasOutput(0) ? steps[node.outputs[0]] : nullptr;
    if (step == nullptr) continue;
    if (step->As<op::Conv>() && WeightsOf(*step))
      convs[node.outputs[0]] = {&node, *step};
    const auto follows = [&](ValueId id) {
      return convs.contains(id) && reads[id] == 1;
    };
    const auto may_merge = [&](ValueId id) {
      return id == kNoValue || fixed[id] || follows(id);
    };
    if (std::ranges::none_of(step->inputs, follows) ||
        !std::ranges::all_of(node.inputs, may_merge)) {
      continue;
    }
    const std::optional<Affine> affine = AffineOf(*step, analysis.values, 1);
    if (!affine) continue;
    Merged conv =
        std::move(convs.extract(step->inputs[affine->input]).mapped());
    STRIDER_RETURN_IF_ERROR(At(place, Merge(graph, conv, node, affine->norm)));
    const ValueId output = conv.node->outputs[0];
    convs[output] = std::move(conv);
  }
  Prune(graph);
  STRIDER_RETURN_IF_ERROR(
      UpgradeOpset(graph, absl::MakeConstSpan(analysis.values)
                              .first(analysis.graph->values.size())));
  SplitIntoSlices(graph, steps);
  AvoidOpset28(graph);
  DeclareAxes(analysis, graph);
  Prune(graph);
  return graph;
}

}  // namespace strider::model
