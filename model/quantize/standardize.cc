#include <string>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/analysis/layer_names.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/table.h"
#include "strider/model/program/weights.h"
#include "strider/model/quantize/graph_edits.h"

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

// `conv` takes over the output of `norm`, if all their weights are constant.
absl::Status Merge(Graph& graph, Node& conv, Step product, Node& norm,
                   const op::BatchNorm& statistics) {
  if (!WeightsOf(product) || statistics.statistics.empty())
    return absl::OkStatus();
  FoldBatchNorm(statistics, product);
  STRIDER_ASSIGN_OR_RETURN(Tensor weights, WeightsOf(product)->values->Load());
  STRIDER_ASSIGN_OR_RETURN(Tensor bias, product.epilogue.bias->Load());
  const std::string name = graph.values[conv.inputs[1]].name;
  conv.inputs = {conv.inputs[0],
                 graph.AddValue({name, ConstantOf(std::move(weights))}),
                 graph.AddValue({name + "_bias", ConstantOf(std::move(bias))})};
  conv.outputs = std::exchange(norm.outputs, {});
  return absl::OkStatus();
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
  std::vector<Node*> convs(graph.values.size(), nullptr);
  for (Node& node : graph.nodes) {
    const std::string place = DescribeNode(graph.modules, node);
    STRIDER_RETURN_IF_ERROR(At(place, Simplify(analysis, reads, node)));
    const Step* step =
        Call(node).HasOutput(0) ? steps[node.outputs[0]] : nullptr;
    if (step == nullptr) continue;
    if (step->As<op::Conv>()) convs[node.outputs[0]] = &node;
    const auto* norm = step->As<op::BatchNorm>();
    if (norm == nullptr) continue;
    if (const ValueId id = node.inputs[0]; convs[id] && reads[id] == 1) {
      STRIDER_RETURN_IF_ERROR(
          At(place, Merge(graph, *convs[id], *steps[id], node, *norm)));
    }
  }
  Prune(graph);
  STRIDER_RETURN_IF_ERROR(
      UpgradeOpset(graph, absl::MakeConstSpan(analysis.values)
                              .first(analysis.graph->values.size())));
  DeclareAxes(analysis, graph);
  Prune(graph);
  return graph;
}

}  // namespace strider::model
