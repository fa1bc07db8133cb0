#include "strider/model/quantize/choices.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "strider/model/program/traits.h"

namespace strider::model {
namespace {

using Role = Unit::Role;

constexpr int kLongestMove = 16;  // Bounds the recursion.

bool Multiplies(const Step& step) {
  return step.As<op::Conv>() || step.As<op::Linear>() || step.As<op::MatMul>();
}

// Starts with all in int8, and gives up what has to go, until nothing does.
class Chooser {
 public:
  Chooser(const Network& network, const Exclusions& excluded)
      : network_(network),
        excluded_(excluded),
        integers_(network.analysis.values.size()) {
    for (size_t i = 0; i < excluded.size(); ++i) {
      const Unit& unit = network.units[i];
      choices_.push_back(
          {unit.role == Role::kFloatOnly ? unit.why_float_only : excluded[i]});
      if (choices_[i].quantized())
        integers_[unit.output] = choices_[i].integer_output = true;
    }
  }

  Choices Settle() && {
    for (changed_ = true; std::exchange(changed_, false);) {
      for (size_t i = 0; i < choices_.size(); ++i) CheckInputs(i);
      for (size_t i = choices_.size(); i-- > 0;) CheckReaders(i);
    }
    return std::move(choices_);
  }

 private:
  void GiveFloats(size_t i, const char* why) {
    const Unit& unit = network_.units[i];
    integers_[unit.output] = choices_[i].integer_output = false;
    if (!unit.is_product()) choices_[i].why_float = why;
    changed_ = true;
  }

  // Only a product is worth a conversion.
  void CheckInputs(size_t i) {
    const Unit& unit = network_.units[i];
    if (choices_[i].quantized() && !unit.is_product() &&
        !std::ranges::all_of(
            unit.inputs(), [&](ValueId id) -> bool { return integers_[id]; })) {
      GiveFloats(i, "float input");
    }
  }

  void CheckReaders(size_t i) {
    const Unit& unit = network_.units[i];
    if (choices_[i].integer_output &&
        (unit.is_result || !(AllTakeIntegers(unit) || MustRound(unit)))) {
      GiveFloats(i, "no int8 reader");
    }
  }

  bool AllTakeIntegers(const Unit& unit) const {
    const auto is_quantized = [&](int i) { return choices_[i].quantized(); };
    const auto wants_them = [&](int i) {
      return std::ranges::count(RoundedInputs(network_.units[i], choices_[i]),
                                unit.output) > 0;
    };
    return std::ranges::all_of(unit.readers, is_quantized) &&
           std::ranges::any_of(unit.readers, wants_them);
  }

  // ONNX Runtime has no int8 convolution that gives floats.
  bool MustRound(const Unit& unit) const {
    return network_.target == QuantizeTarget::kOnnxRuntime &&
           unit.step.As<op::Conv>() != nullptr && !NeedsFloats(unit);
  }

  // Whether a reader must not see integers, as one that was left in float on
  // purpose. ONNX Runtime would quantize the weights of a float product that
  // did, and it carries integers through whatever only moves them.
  bool NeedsFloats(const Unit& maker, int depth = 0) const {
    return std::ranges::any_of(maker.readers, [&](int i) {
      const Unit& unit = network_.units[i];
      if (choices_[i].quantized()) return false;
      return !excluded_[i].empty() || Multiplies(unit.step) || unit.misleads ||
             (unit.role == Role::kMovement &&
              (depth == kLongestMove || NeedsFloats(unit, depth + 1)));
    });
  }

  const Network& network_;
  const Exclusions& excluded_;
  Choices choices_;
  std::vector<bool> integers_;  // By value.
  bool changed_ = false;
};

}  // namespace

absl::Span<const ValueId> RoundedInputs(const Unit& unit,
                                        const Choice& choice) {
  if (!choice.quantized()) return {};
  return unit.is_product() && !choice.integer_output ? unit.inputs().first(1)
                                                     : unit.inputs();
}

Choices Network::Choose(const Exclusions& excluded) const {
  return Chooser(*this, excluded).Settle();
}

std::vector<ValueId> Network::ScaleSources(const Choices& choices) const {
  std::vector<ValueId> sources(analysis.values.size());
  std::iota(sources.begin(), sources.end(), 0);
  // What only goes into a concat or a max pool is best scaled for the result.
  for (size_t i = units.size(); i-- > 0;) {
    const Unit& unit = units[i];
    if (!choices[i].integer_output || unit.readers.size() != 1) continue;
    const Unit& reader = units[unit.readers[0]];
    const Scale scale = TraitsOf(reader.step).scale;
    if (choices[unit.readers[0]].quantized() &&
        (scale == Scale::kKept || scale == Scale::kJoined)) {
      sources[unit.output] = sources[reader.output];
    }
  }
  for (size_t i = 0; i < units.size(); ++i) {
    const Unit& unit = units[i];
    if (choices[i].quantized() && unit.role == Role::kMovement &&
        sources[unit.output] == unit.output) {
      sources[unit.output] = sources[unit.inputs()[0]];
    }
  }
  return sources;
}

}  // namespace strider::model
