#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/analysis/layer_names.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/call.h"
#include "strider/model/quantize/graph_edits.h"

namespace strider::model {
namespace {

constexpr int kOpset = 13;

// The attributes that had become inputs by then.
constexpr struct {
  std::string_view op;
  const char* attribute;
  int input;
} kNowInputs[] = {
    {"Clip", "min", 1},       {"Clip", "max", 2},      {"Dropout", "ratio", 1},
    {"Pad", "paddings", 1},   {"Pad", "pads", 1},      {"Pad", "value", 2},
    {"ReduceSum", "axes", 1}, {"Reshape", "shape", 1}, {"Slice", "starts", 1},
    {"Slice", "ends", 2},     {"Slice", "axes", 3},    {"Split", "split", 1},
    {"Squeeze", "axes", 1},   {"TopK", "k", 1},        {"Unsqueeze", "axes", 1},
    {"Upsample", "scales", 1}};

// Null if no input could hold it.
ConstantPtr AsConstant(const Attribute& attribute) {
  return std::visit(
      []<typename T>(const T& value) -> ConstantPtr {
        if constexpr (std::is_same_v<T, float>) {
          return ConstantWith<float>({}, {value});
        } else if constexpr (std::is_same_v<T, int64_t>) {
          return ConstantWith<int64_t>({1}, {value});
        } else if constexpr (std::is_same_v<T, Integers> ||
                             std::is_same_v<T, std::vector<float>>) {
          return ConstantWith({std::ssize(value)}, value);
        }
        return nullptr;
      },
      attribute);
}

class Upgrader {
 public:
  Upgrader(Graph& graph, absl::Span<const ValueInfo> values)
      : graph_(graph), values_(values) {}

  // Appends the node in its new form.
  absl::Status Add(Node node) {
    for (auto& [name, attribute] : node.attributes) {
      if (auto* subgraph = std::get_if<Subgraph>(&attribute)) {
        Graph copy = **subgraph;
        STRIDER_RETURN_IF_ERROR(UpgradeOpset(copy, KnownWithin(node, copy)));
        *subgraph = std::make_shared<const Graph>(std::move(copy));
      }
    }
    const int opset = std::exchange(node.opset, std::max(node.opset, kOpset));
    if (opset < kOpset && Call(node).Has(0) && Call(node).HasOutput(0)) {
      STRIDER_RETURN_IF_ERROR(Rewrite(node, opset));
    }
    graph_.nodes.push_back(std::move(node));
    return absl::OkStatus();
  }

 private:
  absl::Status Rewrite(Node& node, int opset) {
    Attributes& attributes = node.attributes;
    if (attributes.erase("broadcast") > 0 && attributes.contains("axis")) {
      return Unsupported("broadcasting by 'axis' is gone since opset 7");
    }
    for (const char* gone :
         {"consumed_inputs", "is_test", "output_sequence", "spatial"}) {
      attributes.erase(gone);
    }
    if (node.op == "Upsample" && opset < 7) {
      attributes = {{"mode", Call(node).String("mode", "nearest")},
                    {"scales", std::vector<float>{
                                   1, 1, Call(node).Float("height_scale", 0),
                                   Call(node).Float("width_scale", 0)}}};
    }
    for (const auto& [op, name, input] : kNowInputs) {
      if (op != node.op || !attributes.contains(name)) continue;
      const ConstantPtr constant =
          AsConstant(attributes.extract(name).mapped());
      if (!constant) return Invalid(Quoted(name), " has the wrong type");
      SetInput(node, input, graph_.AddValue({name, constant}));
    }
    if (node.op == "Upsample" || node.op == "Resize")
      return RewriteResize(node, opset);
    if (node.op == "Softmax" || node.op == "LogSoftmax") RewriteSoftmax(node);
    if (node.op == "Dropout" && opset < 10 && Call(node).HasOutput(1)) {
      return Unsupported("its mask is of floats; export at opset 10 or later");
    }
    if (node.op == "Scatter") node.op = "ScatterElements";
    if (node.op == "Concat") attributes.emplace("axis", int64_t{1});
    if (node.op == "PRelu" && opset < 7) return RewriteSlope(node);
    return absl::OkStatus();
  }

  std::optional<Shape> ShapeOf(ValueId id) const {
    if (id >= std::ssize(values_) || !values_[id].type) return std::nullopt;
    return values_[id].type->shape;
  }

  // The subgraph's constants and captures.
  std::vector<ValueInfo> KnownWithin(const Node& node,
                                     const Graph& subgraph) const {
    std::vector<ValueInfo> known;
    known.reserve(subgraph.values.size());
    for (const Value& value : subgraph.values) {
      known.push_back(value.constant ? ValueInfo::Of(value.constant)
                                     : ValueInfo{});
    }
    for (int i = 1; i <= node.captures; ++i) {
      const ValueId outer = node.inputs.end()[-i];
      if (outer < std::ssize(values_))
        known[subgraph.inputs.end()[-i]] = values_[outer];
    }
    return known;
  }

  // Appends a node that serves `user`, and returns its output.
  ValueId Helper(const Node& user, const char* op, std::vector<ValueId> inputs,
                 Attributes attributes = {}) {
    const ValueId output =
        graph_.AddValue({graph_.values[inputs[0]].name + "_" + op});
    graph_.nodes.push_back({.op = op,
                            .inputs = std::move(inputs),
                            .outputs = {output},
                            .attributes = std::move(attributes),
                            .opset = kOpset,
                            .module = user.module});
    return output;
  }

  absl::Status RewriteResize(Node& node, int opset) {
    if (opset >= 11) {
      // Empty tensors stood for what may now be left out.
      for (ValueId& id : absl::MakeSpan(node.inputs).subspan(1)) {
        if (id != kNoValue && ShapeOf(id) == Shape{0}) id = kNoValue;
      }
      return absl::OkStatus();
    }
    if (!Call(node).Has(1)) return Invalid("has no scales");
    const std::optional<Shape> input = ShapeOf(node.inputs[0]);
    const std::optional<Shape> output = ShapeOf(node.outputs[0]);
    // Scales that are computed may shrink an input of another size.
    const bool only_grows =
        graph_.values[node.inputs[1]].constant && input && output &&
        std::ranges::equal(output->dims(), input->dims(), std::greater_equal());
    const bool nearest = Call(node).String("mode", "nearest") == "nearest";
    const auto method = [&](const char* rounding) -> Attributes {
      return {{"mode", nearest ? "nearest" : "linear"},
              {"coordinate_transformation_mode", "asymmetric"},
              {"nearest_mode", rounding}};
    };
    ValueId x = node.inputs[0];
    ValueId scales = node.inputs[1];
    // It rounded up along the axes that shrink, and down along the others.
    if (nearest && !only_grows) {
      const ValueId one = graph_.AddValue({"one", AsConstant(1.0F)});
      x = Helper(node, "Resize",
                 {x, kNoValue, Helper(node, "Min", {scales, one})},
                 method("ceil"));
      scales = Helper(node, "Max", {scales, one});
    }
    node.op = "Resize";
    node.inputs = {x, kNoValue, scales};
    node.attributes = method("floor");
    return absl::OkStatus();
  }

  // It took the axes from `axis` on as one, and now takes just that axis.
  void RewriteSoftmax(Node& node) {
    const int64_t axis = Call(node).Int("axis", 1);
    const ValueId x = node.inputs[0];
    const std::optional<Shape> shape = ShapeOf(x);
    node.attributes = {{"axis", int64_t{-1}}};
    if (axis == -1 || (shape && axis == shape->rank() - 1)) return;
    const ValueId rows = Helper(node, "Flatten", {x}, {{"axis", axis}});
    node.inputs = {Helper(node, node.op.c_str(), {rows}),
                   Helper(node, "Shape", {x})};
    node.op = "Reshape";
    node.attributes.clear();
  }

  // A list was for the channels, and would now be for the last axis.
  absl::Status RewriteSlope(Node& node) {
    const std::optional<Shape> input = ShapeOf(node.inputs[0]);
    const std::optional<Shape> slope =
        Call(node).Has(1) ? ShapeOf(node.inputs[1]) : std::nullopt;
    if (!input || !slope)
      return Unsupported("its ranks are unknown; export at opset 7 or later");
    if (input->rank() <= 2 || slope->rank() != 1) return absl::OkStatus();
    const Integers axes = Axes(1, input->rank() - 1);
    node.inputs[1] =
        Helper(node, "Unsqueeze",
               {node.inputs[1], graph_.AddValue({"axes", AsConstant(axes)})});
    return absl::OkStatus();
  }

  Graph& graph_;
  const absl::Span<const ValueInfo> values_;
};

}  // namespace

absl::Status UpgradeOpset(Graph& graph, absl::Span<const ValueInfo> values) {
  Upgrader upgrader(graph, values);
  for (Node& node : std::exchange(graph.nodes, {})) {
    const std::string place = DescribeNode(graph.modules, node);
    STRIDER_RETURN_IF_ERROR(At(place, upgrader.Add(std::move(node))));
  }
  return absl::OkStatus();
}

}  // namespace strider::model
