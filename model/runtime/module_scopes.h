// Shows a model's modules in profiler traces, nested as they are in the model.

#ifndef STRIDER_MODEL_RUNTIME_MODULE_SCOPES_H_
#define STRIDER_MODEL_RUNTIME_MODULE_SCOPES_H_

#include <array>
#include <optional>

#include "strider/model/graph/graph.h"
#include "strider/profiler/scope.h"

namespace strider::model {

class ModuleScopes {
 public:
  explicit ModuleScopes(const ModuleTree& modules) : modules_(modules) {}

  // Closes and opens scopes until those of `module` and its ancestors are open.
  void Enter(int module) {
    const Module& self = modules_[module];
    if (self.depth > depth_ || open_[self.depth] != module) {
      Enter(self.parent);
      open_[++depth_] = module;
      scopes_[depth_].emplace(modules_.Path(module));
    }
    while (depth_ > self.depth) scopes_[depth_--].reset();
  }

 private:
  const ModuleTree& modules_;
  int depth_ = 0;
  // By depth. The model's own scope is the caller's.
  std::array<int, kMaxModuleDepth + 1> open_ = {};
  std::array<std::optional<profiler::Scope>, kMaxModuleDepth + 1> scopes_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_RUNTIME_MODULE_SCOPES_H_
