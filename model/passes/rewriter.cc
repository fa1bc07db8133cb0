#include "strider/model/passes/rewriter.h"

#include <utility>

namespace strider::model {

Rewriter::Rewriter(const Analysis& analysis, Program& program)
    : analysis_(analysis),
      program_(program),
      uses_(program.CountUses()),
      producers_(program.values.size(), -1) {
  for (const Step& step : program.steps) {
    for (const ValueId id : step.outputs) producers_[id] = IndexOf(step);
  }
}

void Rewriter::Apply(const Analysis& analysis, Program& program,
                     absl::FunctionRef<void(Rewriter&, Step&)> rule) {
  Rewriter rewriter(analysis, program);
  for (Step& step : program.steps) rule(rewriter, step);
  std::erase_if(program.steps,
                [](const Step& step) { return step.outputs.empty(); });
}

Step* Rewriter::SoleSource(ValueId value) {
  if (uses_[value] != 1 || producers_[value] < 0) return nullptr;
  Step& step = program_.steps[producers_[value]];
  return step.outputs.size() == 1 ? &step : nullptr;
}

Step* Rewriter::SoleSource(ValueId value, std::string_view op) {
  Step* step = SoleSource(value);
  return step != nullptr && step->fused.empty() && NodeOf(*step).op == op
             ? step
             : nullptr;
}

bool Rewriter::IsReadyFor(ValueId value, const Step& step) const {
  return producers_[value] < IndexOf(step);
}

void Rewriter::MergeInto(Step& source, Step& step) {
  source.outputs = step.outputs;
  producers_[step.outputs[0]] = IndexOf(source);
  Retire(step, source);
}

void Rewriter::Replace(Step& step, absl::Span<Step* const> earlier,
                       Binding binding, ValueId input) {
  for (Step* other : earlier) Retire(*other, step);
  step.binding = std::move(binding);
  step.inputs = {input};
}

int Rewriter::IndexOf(const Step& step) const {
  return static_cast<int>(&step - program_.steps.data());
}

void Rewriter::Retire(Step& step, Step& heir) {
  heir.fused.push_back(step.layer);
  heir.fused.insert(heir.fused.end(), step.fused.begin(), step.fused.end());
  step.outputs.clear();
}

}  // namespace strider::model
