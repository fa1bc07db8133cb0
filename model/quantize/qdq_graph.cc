#include "strider/model/quantize/qdq_graph.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "strider/model/analysis/layer_names.h"
#include "strider/model/operators/table.h"
#include "strider/model/quantize/graph_edits.h"
#include "strider/quant/nn/nn.h"

namespace strider::model {
namespace {

class Writer {
 public:
  Writer(const Recipe& recipe, const Choices& choices, Wiring wiring)
      : recipe_(recipe),
        units_(recipe.network.units),
        source_(*recipe.network.analysis.graph),
        choices_(choices),
        wiring_(wiring),
        params_(recipe.ParamsFor(choices)),
        result_{.graph = source_,
                .results = std::vector<ValueId>(choices.size())},
        forms_(source_.values.size()) {
    for (ValueId id = 0; id < std::ssize(forms_); ++id) forms_[id].real = id;
    result_.graph.nodes.clear();
  }

  QdqGraph Write() && {
    absl::flat_hash_map<const Node*, int> numbers;
    for (int i = 0; i < std::ssize(units_); ++i) {
      for (const Layer* layer : units_[i].layers) numbers[layer->node] = i;
      result_.results[i] = units_[i].output;
    }
    Graph& graph = result_.graph;
    for (const Node& node : source_.nodes) {
      node_ = &node;
      const auto entry = numbers.find(&node);
      unit_ = entry != numbers.end() ? entry->second : -1;
      if (unit_ >= 0 && choices_[unit_].quantized()) {
        AddQuantized(node);
      } else if (wiring_ != Wiring::kIsolated) {
        AddFloat(node);
      }
      if (wiring_ != Wiring::kAlone) graph.nodes.push_back(node);
    }
    if (wiring_ == Wiring::kAlone) {
      for (Output& output : graph.outputs) {
        const ValueId real = forms_[output.value].real;
        graph.values[real].declared = source_.values[output.value].declared;
        output.value = real;
      }
      Prune(graph);
    }
    result_.owners.resize(graph.values.size(), -1);
    return std::move(result_);
  }

 private:
  // What stands for a value of the float graph. Each is made when first needed.
  struct Forms {
    ValueId real = kNoValue;
    ValueId rounded = kNoValue;  // After a pair, and with its factors on.
  };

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

  // A node that serves the one in hand.
  ValueId Helper(std::string_view op, ValueId output,
                 std::vector<ValueId> inputs, Attributes attributes = {}) {
    Add({.op = std::string(op),
         .inputs = std::move(inputs),
         .outputs = {output},
         .attributes = std::move(attributes),
         .opset = node_->opset,
         .module = node_->module});
    return output;
  }

  // `value`, which stands for `original`, with the factors put on or taken off.
  ValueId Rescaled(ValueId original, ValueId value, bool on) {
    const Factors& factors = recipe_.factors[original];
    if (factors.empty()) return value;
    Integers dims(recipe_.network.ShapeOf(original).rank() - factors.axis, 1);
    dims[0] = std::ssize(factors.values);
    std::vector<float> values = factors.values;
    for (float& factor : values) factor = on ? factor : 1 / factor;
    const ValueId constant =
        NewValue(original, kFactorsMark, ConstantWith(Shape(dims), values));
    return Helper("Mul", NewValue(original, on ? "_equalized" : "_restored"),
                  {value, constant});
  }

  // Gives the integers, and what they stand for.
  std::pair<ValueId, ValueId> Pair(ValueId original, ValueId value) {
    const QParams& params = params_[original];
    const ValueId scale =
        NewValue(original, "_scale", ConstantWith<float>({}, {params.scale}));
    const ValueId zero_point = NewValue(
        original, "_zero_point",
        ConstantWith<uint8_t>({}, {static_cast<uint8_t>(params.zero_point)}));
    const ValueId integers = Helper(kQuantize, NewValue(original, "_quantized"),
                                    {value, scale, zero_point});
    return {integers, Helper(kDequantize, NewValue(original, "_dequantized"),
                             {integers, scale, zero_point})};
  }

  ValueId Real(ValueId id) {
    Forms& forms = forms_[id];
    if (forms.real == kNoValue)
      forms.real = Rescaled(id, forms.rounded, /*on=*/false);
    return forms.real;
  }

  ValueId Rounded(ValueId id) {
    // An isolated unit can run without the others.
    ValueId& rounded =
        wiring_ == Wiring::kIsolated
            ? isolated_.try_emplace({unit_, id}, kNoValue).first->second
            : forms_[id].rounded;
    if (rounded == kNoValue)
      rounded = Pair(id, Rescaled(id, Real(id), /*on=*/true)).second;
    return rounded;
  }

  void AddFloat(const Node& original) {
    Node node = original;
    for (ValueId& id : node.inputs) {
      if (id == kNoValue) continue;
      // What no unit has reads only the shape.
      id = unit_ < 0 && forms_[id].real == kNoValue ? forms_[id].rounded
                                                    : Real(id);
    }
    if (wiring_ == Wiring::kBeside) {
      if (node.inputs == original.inputs) return;  // The float model's serves.
      for (ValueId& id : node.outputs) {
        if (id != kNoValue) id = forms_[id].real = NewValue(id, "");
      }
      if (unit_ >= 0 && units_[unit_].output != kNoValue)
        result_.results[unit_] = forms_[units_[unit_].output].real;
    }
    Add(std::move(node));
  }

  // Whether the unit's nodes compute with its output's factors on.
  bool HasFactorsOn() const {
    const Unit& unit = units_[unit_];
    return CarriesFactors(unit) &&
           (choices_[unit_].integer_output || !unit.is_product());
  }

  ValueId InputFor(const Node& node, ValueId id) {
    const Unit& unit = units_[unit_];
    if (const auto inner = inner_.find(id); inner != inner_.end())
      return inner->second;
    if (std::ranges::count(unit.inputs(), id) == 0) return id;
    if (unit.is_product() && &node == unit.head().node) return Rounded(id);
    if (unit.is_product() && !choices_[unit_].integer_output) return Real(id);
    return HasFactorsOn() ? Rounded(id)
                          : Rescaled(id, Rounded(id), /*on=*/false);
  }

  // Whether rounding does the work of the Clip in hand. Some versions of ONNX
  // Runtime fail on such a one.
  bool EndsInIdleClip() const {
    const Unit& unit = units_[unit_];
    if (node_->op != "Clip" || node_ == unit.head().node || !unit.is_fixed ||
        !unit.step.epilogue.clamp || !choices_[unit_].integer_output ||
        !(HasFactorsOn() || recipe_.factors[unit.output].empty())) {
      return false;
    }
    const auto nearest = [&](float bound) {
      return int8::Nearest(bound, DType::kUInt8, params_[unit.output]);
    };
    return nearest(unit.step.clamp().max) - nearest(unit.step.clamp().min) ==
           255;
  }

  void AddQuantized(const Node& original) {
    const Unit& unit = units_[unit_];
    Node node = original;
    for (ValueId& id : node.inputs) id = InputFor(original, id);
    if (unit.is_product()) SetWeights(original, node);
    const ValueId output = original.outputs[0];
    ValueId result = node.inputs[0];
    if (output != unit.output || !EndsInIdleClip()) {
      result = NewValue(output, "");
      node.outputs = {result};
      Add(std::move(node));
    }
    if (output != unit.output) {
      inner_[output] = result;
      return;
    }
    const bool integers = choices_[unit_].integer_output;
    if (integers != HasFactorsOn())
      result = Rescaled(output, result, /*on=*/integers);
    Forms forms = {.real = result};
    if (integers) {
      std::tie(result, forms.rounded) = Pair(output, result);
      forms.real = recipe_.factors[output].empty() ? forms.rounded : kNoValue;
    }
    result_.results[unit_] = result;
    if (wiring_ != Wiring::kIsolated) forms_[output] = forms;
  }

  ValueId Dequantized(ValueId original, const char* part,
                      const std::vector<ConstantPtr>& constants, int64_t axis) {
    constexpr const char* kSuffixes[] = {"_quantized", "_scale", "_zero_point"};
    const std::string name = source_.values[original].name + part;
    std::vector<ValueId> inputs;
    inputs.reserve(constants.size());
    for (const ConstantPtr& constant : constants)
      inputs.push_back(
          result_.graph.AddValue({name + kSuffixes[inputs.size()], constant}));
    return Helper(kDequantize, result_.graph.AddValue({name + "_dequantized"}),
                  inputs, {{"axis", axis}});
  }

  // `node` is a copy of one of a product's.
  void SetWeights(const Node& original, Node& node) {
    const Unit& unit = units_[unit_];
    const IntegerWeights& weights = recipe_.weights[unit_];
    const Factors none;
    const Factors& factors =
        HasFactorsOn() ? recipe_.factors[unit.output] : none;
    const Shape channels = {std::ssize(weights.bias)};
    if (&original != unit.head().node) {
      // A MatMul's bias is the constant of an Add or a Sum.
      if (original.inputs.size() != 2) return;
      for (const int i : {0, 1}) {
        const ValueId id = original.inputs[i];
        const ConstantPtr& constant =
            recipe_.network.analysis.values[id].constant;
        if (original.inputs[1 - i] != unit.head().node->outputs[0] ||
            !constant || constant != unit.step.epilogue.bias ||
            unit.head().step->epilogue.bias) {
          continue;
        }
        std::vector<float> bias;
        bias.reserve(weights.bias.size());
        for (const double value : weights.bias)
          bias.push_back(static_cast<float>(value * factors[std::ssize(bias)]));
        node.inputs[i] =
            NewValue(id, "", ConstantWith(constant->type.shape, bias));
      }
      return;
    }
    std::vector<float> scales = weights.scales;
    for (int64_t k = 0; k < std::ssize(scales); ++k) scales[k] *= factors[k];
    const Shape row = {std::ssize(scales)};
    node.inputs[1] =
        Dequantized(original.inputs[1], "",
                    {weights.values, ConstantWith(row, scales),
                     ConstantWith(row, std::vector<int8_t>(row[0]))},
                    WeightsOf(unit.step)->channel_axis);
    const bool has_bias = unit.head().step->epilogue.bias != nullptr;
    if (original.op == "MatMul" || (!has_bias && unit.step.epilogue.bias))
      return;
    std::vector<int32_t> integers;
    std::vector<float> steps;
    for (int64_t k = 0; k < channels[0]; ++k) {
      const float step = steps.emplace_back(params_[unit.inputs()[0]].scale *
                                            scales[k % row[0]]);
      integers.push_back(static_cast<int32_t>(
          std::clamp(std::rint(weights.bias[k] * factors[k] / step), -0x1p31,
                     0x1p31 - 1)));
    }
    SetInput(
        node, kBiasInput,
        Dequantized(
            original.inputs[has_bias ? kBiasInput : 1], has_bias ? "" : "_bias",
            {ConstantWith(channels, integers), ConstantWith(channels, steps)},
            0));
    node.attributes.erase(
        "beta");  // Without a bias, it may have been anything.
  }

  const Recipe& recipe_;
  const std::vector<Unit>& units_;
  const Graph& source_;
  const Choices& choices_;
  const Wiring wiring_;
  const std::vector<QParams> params_;  // By value.
  QdqGraph result_;
  const Node* node_ = nullptr;  // That in hand, and its unit.
  int unit_ = -1;
  std::vector<Forms> forms_;                     // By the float graph's values.
  absl::flat_hash_map<ValueId, ValueId> inner_;  // The copies within units.
  absl::flat_hash_map<std::pair<int, ValueId>, ValueId> isolated_;
};

}  // namespace

QdqGraph WriteQdq(const Recipe& recipe, const Choices& choices, Wiring wiring) {
  return Writer(recipe, choices, wiring).Write();
}

}  // namespace strider::model
