// Groups a float model's layers into those that one int8 kernel runs, and
// decides which are quantized.

#ifndef STRIDER_MODEL_QUANTIZE_UNITS_H_
#define STRIDER_MODEL_QUANTIZE_UNITS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/model/analysis/analysis.h"

namespace strider::model {

// A layer, and any activation, sum and clamp after it that need no rounding
// between them.
struct Unit {
  enum class Role {
    kProduct,   // It has weights, and is worth converting its inputs for.
    kRounding,  // An add, a gate, a mean, a concat or an activation.
    kMovement,  // It keeps its input's integers.
    kFloatOnly,
  };

  const Layer& head() const { return *layers.front(); }

  Role role = Role::kFloatOnly;
  std::vector<const Layer*> layers;
  std::vector<ValueId> inputs;  // The activations that it takes as integers.
  ValueId output = kNoValue;
};

// In the order of their first layers. They refer to the analysis.
absl::StatusOr<std::vector<Unit>> FindUnits(const Analysis& analysis,
                                            bool separate_add);

// Whether `pattern` is the name, a module or the operator of one of its layers.
bool Matches(const std::string& pattern, const Unit& unit);

// For each value, the one whose range gives its scale. Values share a scale
// where that saves rounding twice.
std::vector<ValueId> ScaleSources(const Analysis& analysis,
                                  absl::Span<const Unit> units);

struct Choice {
  bool quantized() const { return why_float.empty(); }

  std::string why_float;
  bool integer_output = false;
};

// `excluded` has, for each unit, a reason to leave it in float or nothing.
std::vector<Choice> Choose(const Analysis& analysis,
                           absl::Span<const Unit> units,
                           absl::Span<const std::string> excluded);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_UNITS_H_
