// The steps to run, in order: what the passes rewrite and the planner places.

#ifndef STRIDER_MODEL_PROGRAM_PROGRAM_H_
#define STRIDER_MODEL_PROGRAM_PROGRAM_H_

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "strider/model/program/step.h"
#include "strider/model/program/value_info.h"

namespace strider::model {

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

}  // namespace strider::model

#endif  // STRIDER_MODEL_PROGRAM_PROGRAM_H_
