#include "strider/model/passes/passes.h"

#include <utility>
#include <vector>

namespace strider::model {

Program Optimize(Program program, Device device) {
  program = FuseQuantized(FuseEpilogues(FuseIdioms(std::move(program))));
  if (!device.is_gpu())
    program = FuseAttention(SkipPadding(std::move(program)));
  // A layer of several steps is fused away only if none of them is left.
  std::vector<bool> is_listed(program.layer_names.size());
  for (const Step& step : program.steps) is_listed[step.layer] = true;
  for (Step& step : program.steps) {
    for (const int layer : std::exchange(step.fused, {})) {
      if (!is_listed[layer]) step.fused.push_back(layer);
      is_listed[layer] = true;
    }
  }
  return program;
}

}  // namespace strider::model
