// Groups a float model's layers into those that one int8 kernel runs.

#ifndef STRIDER_MODEL_QUANTIZE_UNITS_H_
#define STRIDER_MODEL_QUANTIZE_UNITS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/analysis/analysis.h"
#include "strider/model/quantize/quantize.h"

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
  bool is_product() const { return role == Role::kProduct; }
  absl::Span<const ValueId> inputs() const { return step.inputs; }

  Role role = Role::kFloatOnly;
  const char* why_float_only = "no int8 kernel";
  Step step;  // That does the work of all the layers.
  std::vector<const Layer*> layers;
  ValueId output = kNoValue;
  std::vector<int> readers;  // Of the output: later units.
  bool is_result = false;    // Whether something else reads it too.
  // Whether it, or a cheap layer after it, goes wrong in other runtimes if its
  // input was integers.
  bool misleads = false;
  bool is_fixed = false;  // Whether the file alone decides its constants.
};

inline bool JoinsActivations(const Unit& unit) {
  return unit.role == Unit::Role::kRounding && unit.step.As<op::Concat>();
}

// In the order in which they run. They refer to the analysis.
absl::StatusOr<std::vector<Unit>> FindUnits(const Analysis& analysis,
                                            const QuantizeOptions& options);

// Whether `pattern` is the name, a module or the operator of one of its layers.
bool Matches(const std::string& pattern, const Unit& unit);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_UNITS_H_
