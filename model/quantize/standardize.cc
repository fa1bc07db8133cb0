#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/analysis/layer_names.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/table.h"
#include "strider/model/program/weights.h"
#include "strider/model/quantize/graph_edits.h"

namespace strider::model {
namespace {

constexpr int kOldestOpset = 13;

// The attributes that had become inputs by then.
constexpr struct {
  std::string_view op;
  const char* attribute;
  int input;
} kNowInputs[] = {
    {"Clip", "min", 1},     {"Clip", "max", 2},      {"Pad", "pads", 1},
    {"Pad", "value", 2},    {"Reshape", "shape", 1}, {"Slice", "starts", 1},
    {"Slice", "ends", 2},   {"Slice", "axes", 3},    {"Split", "split", 1},
    {"Squeeze", "axes", 1}, {"Unsqueeze", "axes", 1}};

void MoveAttributesToInputs(Graph& graph, Node& node) {
  for (const auto& [op, name, input] : kNowInputs) {
    if (op != node.op) continue;
    const auto entry = node.attributes.extract(name);
    if (entry.empty()) continue;
    const auto* list = std::get_if<Integers>(&entry.mapped());
    const ConstantPtr constant =
        list != nullptr
            ? ConstantWith({std::ssize(*list)}, *list)
            : ConstantWith<float>({}, {std::get<float>(entry.mapped())});
    SetInput(node, input, graph.AddValue({name, constant}));
  }
}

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

absl::Status Update(const Analysis& analysis, Graph& graph, Node& node) {
  const auto shape_of = [&](ValueId id) -> const Shape& {
    return analysis.values[id].type->shape;
  };
  const int opset = node.opset;
  node.opset = std::max(opset, kOldestOpset);
  MoveAttributesToInputs(graph, node);
  if (node.attributes.erase("broadcast") > 0 &&
      node.attributes.contains("axis")) {
    return Unsupported("broadcasting by 'axis' is gone since opset 7");
  }
  node.attributes.erase("is_test");
  node.attributes.erase("spatial");
  if (node.op == "MaxPool") {
    node.attributes.erase("count_include_pad");
  } else if (node.op == "AveragePool") {
    // ONNX Runtime's int8 kernel refuses the attribute, whatever its value.
    if (Call(node, {}).Get<Integers>("dilations") == Integers{1, 1}) {
      node.attributes.erase("dilations");
    }
  } else if (node.op == "Dropout") {
    node.op = "Identity";
    node.attributes.clear();
    node.inputs.resize(1);
    node.outputs.resize(1);
  } else if (node.op == "AdaptiveAveragePool") {
    return ReplaceAdaptivePool(shape_of(node.inputs[0]),
                               shape_of(node.outputs[0]), node);
  } else if (node.op == "Softmax" && opset < kOldestOpset) {
    const Shape& shape = shape_of(node.inputs[0]);
    STRIDER_ASSIGN_OR_RETURN(
        const int axis, AxisIn(shape.rank(), Call(node, {}).Int("axis", 1)));
    if (shape.Stride(axis, Layout::kContiguous) != 1) {
      return Unsupported("it spans several axes; export at opset 13 or later");
    }
    node.attributes["axis"] = int64_t{axis};
  }
  return absl::OkStatus();
}

// `conv` takes over the output of `norm`, if all their weights are constant.
absl::Status Merge(const Analysis& analysis, Graph& graph, Node& conv,
                   Node& norm) {
  STRIDER_ASSIGN_OR_RETURN(Step product, Bind(conv, analysis.values));
  STRIDER_ASSIGN_OR_RETURN(const Step next, Bind(norm, analysis.values));
  const op::BatchNorm& statistics = *next.As<op::BatchNorm>();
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
  std::vector<Node*> convs(graph.values.size(), nullptr);  // By their output.
  for (Node& node : graph.nodes) {
    const std::string place = DescribeNode(graph.modules, node);
    STRIDER_RETURN_IF_ERROR(At(place, Update(analysis, graph, node)));
    if (node.op == "Conv") convs[node.outputs[0]] = &node;
    if (node.op != "BatchNormalization") continue;
    if (const ValueId id = node.inputs[0]; convs[id] && reads[id] == 1) {
      STRIDER_RETURN_IF_ERROR(
          At(place, Merge(analysis, graph, *convs[id], node)));
    }
  }
  DeclareAxes(analysis, graph);
  Prune(graph);
  return graph;
}

}  // namespace strider::model
