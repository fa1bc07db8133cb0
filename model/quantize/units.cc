#include "strider/model/quantize/units.h"

#include <fnmatch.h>

#include <algorithm>
#include <numeric>

#include "absl/container/flat_hash_set.h"
#include "strider/model/operators/int8.h"
#include "strider/model/quantize/graph_edits.h"

namespace strider::model {
namespace {

using Role = Unit::Role;

class Grouper {
 public:
  explicit Grouper(const Analysis& analysis)
      : values_(analysis.values),
        reads_(CountReads(*analysis.graph)),
        readers_(values_.size(), nullptr),
        makers_(values_.size(), nullptr) {
    for (const Layer& layer : analysis.layers) {
      for (const ValueId id : layer.node->inputs) {
        if (id != kNoValue) readers_[id] = &layer;
      }
      for (const ValueId id : layer.node->outputs) {
        if (id != kNoValue) makers_[id] = &layer;
      }
    }
  }

  Unit Grow(const Layer& layer, bool separate_add) const {
    Unit unit = Start(layer);
    if (unit.role == Role::kProduct) TakeSum(unit, separate_add);
    if (unit.role == Role::kProduct || unit.role == Role::kRounding) {
      const Layer* next = SoleReader(unit.output);
      // A clamp after a concat would have to be done on each of its parts.
      if (next != nullptr && ClampOf(*next->binding) &&
          layer.node->op != "Concat") {
        Append(unit, *next);
      }
    }
    return unit;
  }

 private:
  const Layer* SoleReader(ValueId id) const {
    return reads_[id] == 1 ? readers_[id] : nullptr;
  }

  bool IsActivation(ValueId id) const {
    return !values_[id].constant && values_[id].type->dtype == DType::kFloat32;
  }

  static void Append(Unit& unit, const Layer& layer) {
    unit.layers.push_back(&layer);
    unit.output = layer.node->outputs[0];
  }

  Unit Start(const Layer& layer) const {
    const Node& node = *layer.node;
    const std::vector<Operand> operands = OperandsOf(node.inputs, values_);
    Call call(node, operands);
    Unit unit;
    Append(unit, layer);
    int inputs = 1;
    if (const std::optional<Int8Product> product = ProductOf(node.op, call)) {
      unit.role = Role::kProduct;
      unit.channel_axis = product->channel_axis;
    } else if (const int moved = MovedInputs(node.op, call.inputs())) {
      unit.role = node.op == "Concat" ? Role::kRounding : Role::kMovement;
      inputs = moved;
    } else if (layer.binding->binary == nn::BinaryOp::kAdd &&
               call.shape(0) == call.shape(1)) {
      unit.role = Role::kRounding;
      inputs = 2;
    } else if (AveragedWindow(node.op, call) || ClampOf(*layer.binding)) {
      unit.role = Role::kRounding;
    } else {
      return unit;
    }
    const auto activations = absl::MakeConstSpan(node.inputs).first(inputs);
    if (std::ranges::all_of(activations,
                            [&](ValueId id) { return IsActivation(id); })) {
      unit.inputs.assign(activations.begin(), activations.end());
    } else {
      unit.role = Role::kFloatOnly;
    }
    return unit;
  }

  // A MatMul's bias, or a Conv's residual. Of two convolutions that meet in a
  // sum, the later one takes it, as in the float model.
  void TakeSum(Unit& unit, bool separate_add) const {
    const Layer* add = SoleReader(unit.output);
    if (add == nullptr || add->binding->binary != nn::BinaryOp::kAdd) return;
    const std::vector<ValueId>& terms = add->node->inputs;
    const ValueId term = terms[terms[0] == unit.output ? 1 : 0];
    const Shape& shape = values_[unit.output].type->shape;
    const Shape& other = values_[term].type->shape;
    const std::string& op = unit.head().node->op;
    if (op == "MatMul" && values_[term].constant &&
        other == Shape{shape[shape.rank() - 1]}) {
      Append(unit, *add);
    } else if (op == "Conv" && !separate_add && IsActivation(term) &&
               other == shape &&
               (makers_[term] == nullptr || makers_[term] < &unit.head())) {
      unit.inputs.push_back(term);
      Append(unit, *add);
    }
  }

  const std::vector<ValueInfo>& values_;
  const std::vector<int> reads_;
  std::vector<const Layer*> readers_;  // The last of each value.
  std::vector<const Layer*> makers_;
};

}  // namespace

std::vector<Unit> FindUnits(const Analysis& analysis, bool separate_add) {
  const Grouper grouper(analysis);
  std::vector<Unit> units;
  absl::flat_hash_set<const Layer*> taken;
  for (const Layer& layer : analysis.layers) {
    if (taken.contains(&layer)) continue;
    const Unit& unit = units.emplace_back(grouper.Grow(layer, separate_add));
    taken.insert(unit.layers.begin(), unit.layers.end());
  }
  return units;
}

bool Matches(const std::string& pattern, const Unit& unit) {
  const std::string inside = pattern + ".*";
  return std::ranges::any_of(unit.layers, [&](const Layer* layer) {
    return layer->name == pattern || layer->node->op == pattern ||
           fnmatch(pattern.c_str(), layer->name.c_str(), 0) == 0 ||
           fnmatch(inside.c_str(), layer->name.c_str(), 0) == 0;
  });
}

std::vector<ValueId> ScaleSources(const Analysis& analysis,
                                  absl::Span<const Unit> units) {
  const std::vector<int> reads = CountReads(*analysis.graph);
  std::vector<ValueId> sources(reads.size());
  std::iota(sources.begin(), sources.end(), 0);
  // What only goes into a concat or a max pool is best scaled for the result.
  for (auto unit = units.rbegin(); unit != units.rend(); ++unit) {
    const std::string& op = unit->head().node->op;
    if (op != "Concat" && (unit->role != Role::kMovement || op == "Slice")) {
      continue;
    }
    for (const ValueId id : unit->inputs) {
      if (reads[id] == 1) sources[id] = sources[unit->output];
    }
  }
  for (const Unit& unit : units) {
    if (unit.role == Role::kMovement && sources[unit.output] == unit.output) {
      sources[unit.output] = sources[unit.inputs[0]];
    }
  }
  return sources;
}

std::vector<Choice> Choose(const Analysis& analysis,
                           absl::Span<const Unit> units,
                           absl::Span<const std::string> excluded) {
  const int count = static_cast<int>(units.size());
  std::vector<Choice> choices(count);
  std::vector<bool> reaches_product(analysis.values.size());
  for (int i = count - 1; i >= 0; --i) {
    const Unit& unit = units[i];
    choices[i].why_float =
        unit.role == Role::kFloatOnly ? "no int8 kernel" : excluded[i];
    if (choices[i].quantized() &&
        (unit.role == Role::kProduct || reaches_product[unit.output])) {
      for (const ValueId id : unit.inputs) reaches_product[id] = true;
    }
  }
  std::vector<bool> integers(analysis.values.size());
  for (int i = 0; i < count; ++i) {
    const Unit& unit = units[i];
    Choice& choice = choices[i];
    if (!choice.quantized()) continue;
    if (unit.role != Role::kProduct &&
        !std::ranges::all_of(
            unit.inputs, [&](ValueId id) -> bool { return integers[id]; })) {
      choice.why_float = "float input";
      continue;
    }
    // Rounding a classifier's scores would gain nothing, and make ties.
    const bool is_classifier =
        unit.role == Role::kProduct && !reaches_product[unit.output] &&
        analysis.values[unit.output].type->shape.rank() == 2;
    integers[unit.output] = choice.integer_output = !is_classifier;
  }
  return choices;
}

}  // namespace strider::model
