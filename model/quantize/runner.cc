#include "strider/model/quantize/runner.h"

#include <numeric>

#include "strider/core/status_macros.h"

namespace strider::model {
absl::Status Runner::PlanFor(Inputs inputs) {
  if (engine_ != nullptr && shapes_ == ShapesOf(inputs))
    return absl::OkStatus();
  engine_.reset();
  frame_ = {};
  results_.clear();
  shapes_ = ShapesOf(inputs);
  STRIDER_ASSIGN_OR_RETURN(const Analysis analysis, Analyze(graph_, shapes_));
  STRIDER_ASSIGN_OR_RETURN(
      engine_,
      Engine::Create(analysis, context_,
                     {.layout = Layout::kChannelsLast, .taps = taps_}));
  const Program& program = engine_->plan().program;
  STRIDER_ASSIGN_OR_RETURN(results_, engine_->Allocate(program.outputs));
  step_owners_.clear();
  for (const Step& step : program.steps) {
    const ValueId made = step.layer == kNoLayer || owners_.empty()
                             ? kNoValue
                             : analysis.layers[step.layer].node->outputs[0];
    step_owners_.push_back(made == kNoValue ? -1 : owners_[made]);
  }
  return absl::OkStatus();
}

absl::Status Runner::Launch(Inputs inputs, absl::Span<double> step_ms) {
  return engine_->Run(context_, frame_, inputs,
                      std::vector<TensorView>(results_.begin(), results_.end()),
                      step_ms);
}

absl::Status Runner::Run(Inputs inputs, std::optional<int> only) {
  STRIDER_RETURN_IF_ERROR(PlanFor(inputs));
  for (int step = 0; const int owner : step_owners_)
    engine_->Switch(step++, owner < 0 || owner == only.value_or(owner));
  return Launch(inputs, {});
}

absl::StatusOr<double> Runner::Time(Inputs inputs, absl::Span<double> unit_ms) {
  STRIDER_RETURN_IF_ERROR(PlanFor(inputs));
  std::vector<double> step_ms(step_owners_.size());
  STRIDER_RETURN_IF_ERROR(Launch(inputs, absl::MakeSpan(step_ms)));
  for (size_t i = 0; i < step_ms.size(); ++i) {
    if (step_owners_[i] >= 0) unit_ms[step_owners_[i]] += step_ms[i];
  }
  return std::accumulate(step_ms.begin(), step_ms.end(), 0.0);
}

}  // namespace strider::model
