#include "strider/model/program/program.h"

namespace strider::model {

ValueId Program::AddValue(const TensorType& type) {
  values.push_back({.type = type});
  return static_cast<ValueId>(values.size() - 1);
}

std::vector<TensorType> Program::TypesOf(absl::Span<const ValueId> ids) const {
  std::vector<TensorType> types;
  for (const ValueId id : ids) types.push_back(TypeOf(id));
  return types;
}

std::vector<int> Program::CountUses() const {
  std::vector<int> uses(values.size());
  for (const Step& step : steps) {
    for (const ValueId id : step.inputs) ++uses[id];
  }
  for (const ValueId id : outputs) ++uses[id];
  return uses;
}

}  // namespace strider::model
