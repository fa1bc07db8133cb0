#include "strider/model/quantize/qdq_graph.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "strider/model/operators/table.h"
#include "strider/model/quantize/graph_edits.h"

namespace strider::model {
namespace {

class Emitter {
 public:
  Emitter(const Recipe& recipe, absl::Span<const Choice> choices, bool isolated)
      : recipe_(recipe),
        source_(*recipe.analysis.graph),
        choices_(choices),
        isolated_(isolated),
        result_{.graph = source_,
                .results = std::vector<ValueId>(choices.size())},
        current_(source_.values.size()) {
    std::iota(current_.begin(), current_.end(), 0);
    result_.graph.nodes.clear();
  }

  QdqGraph Emit() && {
    absl::flat_hash_map<const Node*, int> units;
    for (int i = 0; i < std::ssize(choices_); ++i) {
      for (const Layer* layer : recipe_.units[i].layers) units[layer->node] = i;
      result_.results[i] = recipe_.units[i].output;
    }
    for (const Node& node : source_.nodes) {
      const auto entry = units.find(&node);
      unit_ = entry != units.end() ? entry->second : -1;
      const bool quantized = unit_ >= 0 && choices_[unit_].quantized();
      if (isolated_ || !quantized) AddFloat(node);
      if (quantized) AddQuantized(node);
    }
    Graph& graph = result_.graph;
    for (Output& output : graph.outputs) {
      graph.values[current_[output.value]].declared =
          source_.values[output.value].declared;
      output.value = current_[output.value];
    }
    result_.owners.resize(graph.values.size(), -1);
    return std::move(result_);
  }

 private:
  void Add(Node node) {
    result_.owners.resize(result_.graph.values.size(), -1);
    for (const ValueId id : node.outputs) {
      if (id != kNoValue) result_.owners[id] = unit_;
    }
    result_.graph.nodes.push_back(std::move(node));
  }

  ValueId NewValue(ValueId after, const char* suffix,
                   ConstantPtr constant = nullptr) {
    return result_.graph.AddValue(
        {source_.values[after].name + suffix, std::move(constant)});
  }

  // A conversion for the sake of `user`.
  ValueId Convert(const Node& user, std::string_view op, ValueId original,
                  std::vector<ValueId> inputs, Attributes attributes = {}) {
    const ValueId output =
        NewValue(original, op == kQuantize ? "_quantized" : "_dequantized");
    Add({.op = std::string(op),
         .inputs = std::move(inputs),
         .outputs = {output},
         .attributes = std::move(attributes),
         .opset = user.opset,
         .module = user.module});
    return output;
  }

  // `value`, which stands for `original`, through a pair of conversions.
  ValueId Round(const Node& user, ValueId original, ValueId value) {
    const QParams& params = recipe_.activations[original];
    const ValueId scale =
        NewValue(original, "_scale", ConstantWith<float>({}, {params.scale}));
    const ValueId zero_point = NewValue(
        original, "_zero_point",
        ConstantWith<uint8_t>({}, {static_cast<uint8_t>(params.zero_point)}));
    const ValueId integers =
        Convert(user, kQuantize, original, {value, scale, zero_point});
    return Convert(user, kDequantize, original, {integers, scale, zero_point});
  }

  ValueId Dequantized(const Node& user, ValueId original,
                      const std::vector<ConstantPtr>& parts, int64_t axis) {
    constexpr const char* kSuffixes[] = {"_quantized", "_scale", "_zero_point"};
    std::vector<ValueId> inputs;
    inputs.reserve(parts.size());
    for (const ConstantPtr& part : parts) {
      inputs.push_back(NewValue(original, kSuffixes[inputs.size()], part));
    }
    return Convert(user, kDequantize, original, inputs, {{"axis", axis}});
  }

  void AddFloat(Node node) {
    for (ValueId& id : node.inputs) {
      if (id != kNoValue) id = current_[id];
    }
    Add(std::move(node));
  }

  void AddQuantized(const Node& original) {
    const Unit& unit = recipe_.units[unit_];
    Node node = original;
    for (ValueId& id : node.inputs) {
      if (inner_.contains(id)) {
        id = inner_[id];
      } else if (std::ranges::count(unit.inputs, id) > 0) {
        if (!rounded_.contains(id))
          rounded_[id] = Round(node, id, current_[id]);
        id = rounded_[id];
      }
    }
    if (&original == unit.head().node && unit.role == Unit::Role::kProduct) {
      const auto& [weights, bias] = recipe_.weights[unit_];
      node.inputs[1] = Dequantized(node, node.inputs[1], weights,
                                   WeightsOf(*unit.head().step)->channel_axis);
      if (!bias.empty()) {
        node.inputs[kBiasInput] =
            Dequantized(node, node.inputs[kBiasInput], bias, 0);
      }
    }
    const ValueId output = original.outputs[0];
    ValueId result = NewValue(output, "");
    node.outputs = {result};
    Add(std::move(node));
    if (output != unit.output) {
      inner_[output] = result;
      return;
    }
    const bool integers = choices_[unit_].integer_output;
    if (integers) result = Round(original, output, result);
    result_.results[unit_] = result;
    if (isolated_) return;
    current_[output] = result;
    if (integers) rounded_[output] = result;
  }

  const Recipe& recipe_;
  const Graph& source_;
  const absl::Span<const Choice> choices_;
  const bool isolated_;
  QdqGraph result_;
  int unit_ = -1;  // That of the node in hand.
  // By the float graph's values: what float layers read in their place, what
  // quantized ones do, and the copies within a unit.
  std::vector<ValueId> current_;
  absl::flat_hash_map<ValueId, ValueId> rounded_;
  absl::flat_hash_map<ValueId, ValueId> inner_;
};

}  // namespace

QdqGraph Connected(const Recipe& recipe, absl::Span<const Choice> choices) {
  QdqGraph connected = Emitter(recipe, choices, /*isolated=*/false).Emit();
  Prune(connected.graph);
  return connected;
}

QdqGraph Isolated(const Recipe& recipe, absl::Span<const Choice> choices) {
  return Emitter(recipe, choices, /*isolated=*/true).Emit();
}

}  // namespace strider::model
