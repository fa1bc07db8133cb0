// What a context keeps for XNNPACK: threads, scratch memory and operators.
// An operator changes as it runs, so contexts cannot share one.

#ifndef STRIDER_OPS_XNNPACK_RUNTIME_H_
#define STRIDER_OPS_XNNPACK_RUNTIME_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/memory.h"
#include "strider/ops/xnnpack/operator.h"

namespace strider::internal::xnnpack {

// The arguments of a run that XNNPACK fixes when it creates an operator.
using Settings = std::array<float, 6>;

// Only OperatorCache::Use() gives the right to call the methods, other than
// Of().
class Runtime : public std::enable_shared_from_this<Runtime> {
 public:
  // Starts the threads, the first time.
  static absl::StatusOr<Runtime*> Of(const Context& context);

  int threads() const { return threads_; }
  pthreadpool* pool() const { return pool_.get(); }  // Null for one thread.

  // On XNNPACK's threads: the context's own would have to compete with them,
  // because they spin for a while after each operator.
  void ParallelFor(int64_t tasks, absl::FunctionRef<void(int64_t)> task);

  // Garbage that starts on a cache line, valid until the next call.
  absl::StatusOr<std::byte*> Scratch(int64_t bytes);

  int64_t operator_count() const;

 private:
  friend class OperatorCache;
  struct Stop {
    void operator()(pthreadpool* pool) const;
  };

  std::mutex turn_;  // Held for the whole of a run.
  int threads_ = 0;
  std::unique_ptr<pthreadpool, Stop> pool_;
  Buffer scratch_;
  // By cache, the most recently used first.
  std::map<const void*, std::list<std::pair<Settings, Operator>>> operators_;
};

// One convolution's operators in every context that has run it. Each lives
// until its context or this is destroyed. Thread-safe.
class OperatorCache {
 public:
  // In one context. Scales that change with every run must not fill the memory.
  static constexpr size_t kMaxOperators = 4;

  OperatorCache() = default;
  OperatorCache(const OperatorCache&) = delete;
  OperatorCache& operator=(const OperatorCache&) = delete;
  ~OperatorCache();

  // Waits for the context's turn, and calls `use` with the operator for
  // `settings`, which `create` makes if there is none.
  absl::Status Use(const Context& context, const Settings& settings,
                   absl::FunctionRef<absl::StatusOr<Operator>()> create,
                   absl::FunctionRef<absl::Status(Runtime&, Operator&)> use);

 private:
  void Remember(Runtime& runtime);

  std::mutex mutex_;
  std::vector<std::weak_ptr<Runtime>> runtimes_;
};

}  // namespace strider::internal::xnnpack

#endif  // STRIDER_OPS_XNNPACK_RUNTIME_H_
