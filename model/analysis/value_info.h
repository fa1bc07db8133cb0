// What is known of a value once the input shapes are.

#ifndef STRIDER_MODEL_ANALYSIS_VALUE_INFO_H_
#define STRIDER_MODEL_ANALYSIS_VALUE_INFO_H_

#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "strider/model/graph/graph.h"
#include "strider/model/operators/binding.h"

namespace strider::model {

struct ValueInfo {
  static ValueInfo Of(const ConstantPtr& constant) {
    return {.type = constant->type, .constant = constant};
  }

  std::optional<TensorType> type;  // Absent behind an unknown operator.
  ConstantPtr constant;
  // The learnable constants of the graph that `constant` is made from.
  absl::InlinedVector<ValueId, 1> parameters;
  // The loads and kernel runs that loading `constant` takes.
  int work = 1;
  // The bytes that those runs write, and their FLOPs.
  double effort = 0;
};

// Valid until `values` grows.
inline std::vector<Operand> OperandsOf(absl::Span<const ValueId> inputs,
                                       absl::Span<const ValueInfo> values) {
  std::vector<Operand> operands(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] == kNoValue || !values[inputs[i]].type) continue;
    operands[i] = {&*values[inputs[i]].type, values[inputs[i]].constant};
  }
  return operands;
}

}  // namespace strider::model

#endif  // STRIDER_MODEL_ANALYSIS_VALUE_INFO_H_
