#include "strider/model/passes/rewriter.h"

#include <utility>

namespace strider::model {

Rewriter::Rewriter(Program program)
    : program_(std::move(program)),
      slots_(program_.steps.size()),
      links_(program_.values.size()) {
  for (int slot = 0; Step & step : std::exchange(program_.steps, {})) {
    for (const ValueId id : step.inputs) ++links_[id].uses;
    slots_[slot].push_back(std::move(step));
    Locate(slot++);
  }
  for (const ValueId id : program_.outputs) ++links_[id].uses;
}

Program Rewriter::Apply(Program program,
                        absl::FunctionRef<void(Rewriter&, const Step&)> rule) {
  Rewriter rewriter(std::move(program));
  for (const std::vector<Step>& slot : rewriter.slots_) {
    if (!slot[0].inputs.empty()) rule(rewriter, slot[0]);
  }
  for (std::vector<Step>& slot : rewriter.slots_) {
    for (Step& step : slot) {
      if (!step.outputs.empty())
        rewriter.program_.steps.push_back(std::move(step));
    }
  }
  return std::move(rewriter.program_);
}

ValueId Rewriter::AddValue(const TensorType& type) {
  links_.emplace_back();
  return program_.AddValue(type);
}

ValueId Rewriter::AddConstant(const ConstantPtr& constant) {
  const ValueId id = AddValue(constant->type);
  program_.values[id] = ValueInfo::Of(constant);
  return id;
}

const Step* Rewriter::SoleProducer(ValueId id) const {
  const Step* step = Producer(id);
  return step != nullptr && links_[id].uses == 1 && step->outputs.size() == 1
             ? step
             : nullptr;
}

bool Rewriter::IsReadyFor(ValueId id, const Step& step) const {
  return links_[id].slot < links_[step.outputs[0]].slot;
}

void Rewriter::Replace(const Step& place, std::vector<Fusion> fusions) {
  const int slot = links_[place.outputs[0]].slot;
  for (auto& [step, parts] : fusions) {
    step.fused.clear();
    for (const Step* part : parts) {
      if (part->layer != step.layer) step.fused.push_back(part->layer);
      step.fused.insert(step.fused.end(), part->fused.begin(),
                        part->fused.end());
      for (const ValueId id : part->inputs) --links_[id].uses;
      const_cast<Step*>(part)->outputs.clear();  // Marks it as gone.
    }
    for (const ValueId id : step.inputs) ++links_[id].uses;
  }
  for (Fusion& fusion : fusions) slots_[slot].push_back(std::move(fusion.step));
  Locate(slot);
}

void Rewriter::Locate(int slot) {
  for (const Step& step : slots_[slot]) {
    for (const ValueId id : step.outputs) {
      links_[id].producer = &step;
      links_[id].slot = slot;
    }
  }
}

}  // namespace strider::model
