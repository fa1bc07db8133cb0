#include "strider/model/profiling/profiling.h"

namespace strider::model {
namespace {

int64_t BytesOf(const Program& program, const std::vector<ValueId>& values) {
  int64_t bytes = 0;
  for (const ValueId id : values) bytes += program.TypeOf(id).bytes();
  return bytes;
}

bool ReadsInt8(const Program& program, const Step& step) {
  return !step.inputs.empty() &&
         SizeOf(program.TypeOf(step.inputs[0]).dtype) == 1;
}

}  // namespace

std::vector<StepProfile> DescribeSteps(const Analysis& analysis,
                                       const Plan& plan, const Timing& timing) {
  const Program& program = plan.program;
  std::vector<StepProfile> steps(program.steps.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = program.steps[i];
    const Cost& cost = step.cost;
    StepProfile& about = steps[i];
    about = {.layer = "output",
             .type = "Copy",
             .int8 = ReadsInt8(program, step),
             .macs = cost.macs,
             .flops = cost.flops};
    if (step.layer != kNoLayer) {
      const Layer& layer = analysis.layers[step.layer];
      about.layer = layer.name;
      about.type = layer.node->op;
      about.backend = timing.layers[step.layer].backend;
      about.kernel = timing.layers[step.layer].kernel;
    }
    if (plan.memory[i].is_view) continue;
    about.bytes = cost.bytes_read.value_or(BytesOf(program, step.inputs) +
                                           WeightBytes(step)) +
                  cost.bytes_written.value_or(BytesOf(program, step.outputs));
  }
  return steps;
}

std::vector<TensorLife> TensorLives(const Plan& plan, int first) {
  const int steps = static_cast<int>(plan.memory.size());
  std::vector<TensorLife> lives;
  constexpr int kNone = -1;
  std::vector<int> holder(plan.storages.size(), kNone);  // In `lives`.
  for (int i = 0; i < steps; ++i) {
    const StepMemory& memory = plan.memory[i];
    for (const int storage : memory.takes) {
      holder[storage] = static_cast<int>(lives.size());
      lives.push_back({.shape = {plan.storages[storage].bytes},
                       .dtype = DType::kUInt8,
                       .bytes = plan.storages[storage].bytes,
                       .first_step = i,
                       .last_step = steps - 1});
    }
    for (const ValueId id : plan.program.steps[i].outputs) {
      const int storage = plan.placements[id].storage;
      if (memory.is_view || holder[storage] == kNone) continue;
      if (TensorLife life = lives[holder[storage]]; life.first_step < i) {
        // It overwrites a tensor, whose bytes are its own from here on.
        lives[holder[storage]].last_step = i - 1;
        holder[storage] = static_cast<int>(lives.size());
        life.first_step = i;
        lives.push_back(life);
      }
      lives[holder[storage]].shape = plan.program.TypeOf(id).shape;
      lives[holder[storage]].dtype = plan.program.TypeOf(id).dtype;
    }
    for (const int storage : memory.frees) lives[holder[storage]].last_step = i;
  }
  for (TensorLife& life : lives) {
    life.first_step += first;
    life.last_step += first;
  }
  return lives;
}

}  // namespace strider::model
