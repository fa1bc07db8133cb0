// An operator's weights in each packed form that a run has needed so far.

#ifndef STRIDER_OPS_PACKING_CACHE_H_
#define STRIDER_OPS_PACKING_CACHE_H_

#include <map>
#include <mutex>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "strider/core/status_macros.h"
#include "strider/profiler/scope.h"

namespace strider::internal {

// Thread-safe. A form lives, unchanged, as long as the cache.
template <typename Key, typename Form>
class PackingCache {
 public:
  // Calls `pack` if there is no form for `key` yet. A failure is not kept.
  absl::StatusOr<const Form*> Get(
      const Key& key, absl::FunctionRef<absl::StatusOr<Form>()> pack) {
    const std::lock_guard lock(mutex_);
    auto found = forms_.find(key);
    if (found == forms_.end()) {
      const profiler::Scope scope("pack weights",
                                  profiler::Category::kOperator);
      STRIDER_ASSIGN_OR_RETURN(Form form, pack());
      found = forms_.emplace(key, std::move(form)).first;
    }
    return &found->second;
  }

 private:
  std::mutex mutex_;
  std::map<Key, Form> forms_;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_PACKING_CACHE_H_
