#include "strider/model/passes/passes.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace strider::model {

Program DropUnread(Program program, const std::vector<int>& uses_before) {
  std::vector<int> uses = program.CountUses();
  std::vector<bool> unread(program.steps.size());
  for (size_t i = program.steps.size(); i-- > 0;) {
    const Step& step = program.steps[i];
    const auto was_read = [&](ValueId id) {
      return id < std::ssize(uses_before) && uses_before[id] > 0;
    };
    unread[i] = !step.inputs.empty() &&
                std::ranges::any_of(step.outputs, was_read) &&
                std::ranges::none_of(step.outputs,
                                     [&](ValueId id) { return uses[id] > 0; });
    for (const ValueId id : step.inputs) uses[id] -= unread[i] ? 1 : 0;
  }
  // By value: the one that it was made from, and the layers that wait there.
  std::vector<ValueId> roots(program.values.size());
  std::iota(roots.begin(), roots.end(), 0);
  absl::flat_hash_map<ValueId, std::vector<int>> waiting;
  for (size_t i = 0; i < program.steps.size(); ++i) {
    Step& step = program.steps[i];
    if (!unread[i]) {
      for (const ValueId id : step.inputs) {
        const auto entry = waiting.extract(id);
        if (entry.empty()) continue;
        for (const int layer : entry.mapped()) step.fused.push_back(layer);
      }
      continue;
    }
    const ValueId root =
        roots[program.values[step.inputs[0]].constant ? step.inputs.back()
                                                      : step.inputs[0]];
    std::vector<int>& layers = waiting[root];
    layers.push_back(step.layer);
    layers.insert(layers.end(), step.fused.begin(), step.fused.end());
    for (const ValueId id : std::exchange(step.outputs, {})) roots[id] = root;
  }
  std::erase_if(program.steps,
                [](const Step& step) { return step.outputs.empty(); });
  return program;
}

Program Optimize(Program program, Backend backend) {
  const bool on_cpu = backend != Backend::kCuda;
  program = FuseIdioms(std::move(program));
  if (on_cpu)
    program = FuseAttention(SimplifySplits(FuseNorms(std::move(program))));
  program = FuseQuantized(FuseEpilogues(std::move(program), backend), backend);
  if (on_cpu) program = SkipPadding(std::move(program));
  if (backend == Backend::kNative) program = RunInStrips(std::move(program));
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
