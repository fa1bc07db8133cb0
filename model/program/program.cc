#include "strider/model/program/program.h"

#include <utility>

#include "absl/container/flat_hash_map.h"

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

void AppendInlined(const Step& step, absl::Span<const ValueInfo> values,
                   std::vector<Step>& steps) {
  const auto* composite = step.As<op::Composite>();
  if (composite == nullptr) return steps.push_back(step);
  absl::flat_hash_map<ValueId, ValueId> wanted_as;
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    wanted_as.emplace(composite->results[i], step.outputs[i]);
  }
  absl::flat_hash_map<ValueId, ValueId> renamed;
  const auto name_of = [&](ValueId id) {
    return renamed.contains(id) ? renamed[id] : id;
  };
  for (Step part : *composite->steps) {
    for (ValueId& id : part.inputs) id = name_of(id);
    for (ValueId& id : part.outputs) {
      if (wanted_as.contains(id)) id = renamed[id] = wanted_as[id];
    }
    part.layer = step.layer;
    steps.push_back(std::move(part));
  }
  // A result may be one of the inputs, or be given twice.
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    const ValueId result = name_of(composite->results[i]);
    if (result == step.outputs[i] || values[result].constant) continue;
    Step& view = steps.emplace_back(ReshapeStep(step.output_types[i]));
    view.inputs = {result};
    view.outputs = {step.outputs[i]};
    view.layer = step.layer;
  }
}

Program Inline(Program program) {
  for (const Step& step : std::exchange(program.steps, {})) {
    AppendInlined(step, program.values, program.steps);
  }
  return program;
}

}  // namespace strider::model
