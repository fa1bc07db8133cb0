// Which units run in int8, and which tensors are rounded.
//
// A tensor is integers only if all its readers take them. Otherwise it stays
// in float, and those that want integers round a copy. So a layer that is left
// in float gets float inputs, and a network's last steps lose nothing.

#ifndef STRIDER_MODEL_QUANTIZE_CHOICES_H_
#define STRIDER_MODEL_QUANTIZE_CHOICES_H_

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "strider/model/quantize/units.h"

namespace strider::model {

struct Choice {
  bool quantized() const { return why_float.empty(); }

  std::string why_float;
  bool integer_output = false;
};
using Choices = std::vector<Choice>;  // By unit.

// For each unit, a reason to leave it in float, or nothing.
using Exclusions = std::vector<std::string>;

// A model, as the quantizer's stages see it.
struct Network {
  const Shape& ShapeOf(ValueId id) const {
    return analysis.values[id].type->shape;
  }

  Choices Choose(const Exclusions& excluded) const;

  // For each value, the one whose range gives its scale. Values share a scale
  // where that saves rounding twice.
  std::vector<ValueId> ScaleSources(const Choices& choices) const;

  const Analysis& analysis;
  std::vector<Unit> units;
  QuantizeTarget target;
};

// The inputs that it reads as integers. A product that gives floats adds its
// residual in float.
absl::Span<const ValueId> RoundedInputs(const Unit& unit, const Choice& choice);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_CHOICES_H_
