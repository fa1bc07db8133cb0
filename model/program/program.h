// The steps to run, in order: what the passes rewrite and the planner places.

#ifndef STRIDER_MODEL_PROGRAM_PROGRAM_H_
#define STRIDER_MODEL_PROGRAM_PROGRAM_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "strider/model/graph/graph.h"
#include "strider/model/program/step.h"

namespace strider::model {

// What is known of a value once the input shapes are.
struct ValueInfo {
  static ValueInfo Of(const ConstantPtr& constant) {
    return {.type = constant->type, .constant = constant};
  }

  std::optional<TensorType> type;  // Absent behind an unknown operator.
  ConstantPtr constant;
  // While a stage is bound: the value in this run, if it is there already.
  ConstantPtr known;
  // The step that loading `constant` runs, if any.
  std::shared_ptr<const Step> folded_from;
  // The learnable constants of the graph that `constant` is made from.
  absl::InlinedVector<ValueId, 1> parameters;
  // The loads and kernel runs that loading `constant` takes.
  int work = 1;
  // The bytes that those runs write, and their FLOPs.
  double effort = 0;
};

struct Program {
  ValueId AddValue(const TensorType& type);
  const TensorType& TypeOf(ValueId id) const { return *values[id].type; }
  std::vector<TensorType> TypesOf(absl::Span<const ValueId> ids) const;

  // For each value, how often steps read it or it is an output.
  std::vector<int> CountUses() const;

  std::vector<ValueInfo> values;
  std::vector<Step> steps;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<std::string> layer_names;
};

// Appends the step, or those of which it is composed.
void AppendInlined(const Step& step, absl::Span<const ValueInfo> values,
                   std::vector<Step>& steps);

// The program without composite steps, as the passes and the planner need it.
Program Inline(Program program);

// A program as text, for people and for the tests of the passes:
//
//   input %0: float32[1x8x4x4]
//   %1: float32[1x8x4x4] = conv(%0) float32[8x8x1x1] | clamp 0 inf  # a, b
//   output %1
//
// The stages of a step's epilogue follow bars, and its layers the hash.
std::string ToText(const Program& program);

}  // namespace strider::model

#endif  // STRIDER_MODEL_PROGRAM_PROGRAM_H_
