// The kernels to run, in order: what the passes rewrite and the planner places.

#ifndef STRIDER_MODEL_PASSES_PROGRAM_H_
#define STRIDER_MODEL_PASSES_PROGRAM_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/analysis/analysis.h"

namespace strider::model {

inline constexpr int kNoLayer = -1;

struct Step {
  int layer = kNoLayer;    // Whose time this is, in Analysis::layers.
  std::vector<int> fused;  // Other layers whose work it does.
  Binding binding;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;  // One for each of the binding's.
  std::optional<Activation> clamp;
};

struct Program {
  // One step for each layer. Fails, naming them all, if operators are unknown.
  static absl::StatusOr<Program> Of(const Analysis& analysis);

  ValueId AddValue(ValueInfo info);
  const TensorType& TypeOf(ValueId id) const { return *values[id].type; }

  // For each value, how often steps read it or it is an output.
  std::vector<int> CountUses() const;

  std::vector<ValueInfo> values;
  std::vector<Step> steps;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_PASSES_PROGRAM_H_
