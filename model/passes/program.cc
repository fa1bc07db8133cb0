#include "strider/model/passes/program.h"

#include <utility>

#include "absl/strings/str_join.h"
#include "strider/model/graph/errors.h"

namespace strider::model {

absl::StatusOr<Program> Program::Of(const Analysis& analysis) {
  if (!analysis.unsupported.empty()) {
    return Unsupported("cannot run the model; unsupported operators: ",
                       absl::StrJoin(analysis.unsupported, ", "));
  }
  Program program = {.values = analysis.values,
                     .inputs = analysis.graph->inputs};
  for (const Output& output : analysis.graph->outputs) {
    program.outputs.push_back(output.value);
  }
  program.steps.reserve(analysis.layers.size());
  for (const Layer& layer : analysis.layers) {
    Step step = {.layer = static_cast<int>(program.steps.size()),
                 .binding = *layer.binding,
                 .inputs = layer.node->inputs,
                 .outputs = layer.node->outputs};
    step.outputs.resize(step.binding.outputs.size());
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      if (step.outputs[i] != kNoValue) continue;
      step.outputs[i] = program.AddValue({.type = step.binding.outputs[i]});
    }
    program.steps.push_back(std::move(step));
  }
  return program;
}

ValueId Program::AddValue(ValueInfo info) {
  values.push_back(std::move(info));
  return static_cast<ValueId>(values.size() - 1);
}

std::vector<int> Program::CountUses() const {
  std::vector<int> uses(values.size());
  for (const Step& step : steps) {
    for (const ValueId id : step.inputs) {
      if (id != kNoValue) ++uses[id];
    }
  }
  for (const ValueId id : outputs) ++uses[id];
  return uses;
}

}  // namespace strider::model
