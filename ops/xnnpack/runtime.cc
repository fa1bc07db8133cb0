#include "strider/ops/xnnpack/runtime.h"

#include <pthreadpool.h>

#include <algorithm>
#include <atomic>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "strider/core/backend_state.h"
#include "strider/core/status_macros.h"
#include "strider/profiler/scope.h"

namespace strider::internal::xnnpack {

absl::StatusOr<Runtime*> Runtime::Of(const Context& context) {
  auto& runtime = context.backend_state().Shared<Runtime>();
  const std::lock_guard lock(runtime.turn_);
  if (runtime.threads_ != 0) return &runtime;
  if (context.threads() > 1) {
    runtime.pool_.reset(pthreadpool_create(context.threads()));
    if (runtime.pool_ == nullptr) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "backend xnnpack cannot start ", context.threads(), " threads"));
    }
  }
  runtime.threads_ = context.threads();
  return &runtime;
}

void Runtime::Stop::operator()(pthreadpool* pool) const {
  pthreadpool_destroy(pool);
}

void Runtime::ParallelFor(int64_t tasks,
                          absl::FunctionRef<void(int64_t)> task) {
  // The pool orders the tasks with the caller, but ThreadSanitizer cannot see
  // into it. `order` repeats that in the open.
  struct Job {
    absl::FunctionRef<void(int64_t)> task;
    std::atomic<int> order;
  } job = {task};
  job.order.store(0, std::memory_order_release);
  pthreadpool_parallelize_1d(
      pool(),
      [](void* argument, size_t index) {
        Job& shared = *static_cast<Job*>(argument);
        shared.order.load(std::memory_order_acquire);
        shared.task(static_cast<int64_t>(index));
        shared.order.fetch_add(0, std::memory_order_release);
      },
      &job, tasks, /*flags=*/0);
  job.order.load(std::memory_order_acquire);
}

absl::StatusOr<std::byte*> Runtime::Scratch(int64_t bytes) {
  if (scratch_.size() < bytes) {
    scratch_ = Buffer();  // Never hold the old and the new at once.
    STRIDER_ASSIGN_OR_RETURN(scratch_, Buffer::Allocate(bytes));
  }
  return scratch_.data();
}

int64_t Runtime::operator_count() const {
  int64_t count = 0;
  for (const auto& [cache, kept] : operators_) count += std::ssize(kept);
  return count;
}

OperatorCache::~OperatorCache() {
  for (const std::weak_ptr<Runtime>& user : runtimes_) {
    if (const std::shared_ptr<Runtime> runtime = user.lock()) {
      const std::lock_guard lock(runtime->turn_);
      runtime->operators_.erase(this);
    }
  }
}

void OperatorCache::Remember(Runtime& runtime) {
  const std::lock_guard lock(mutex_);
  std::erase_if(runtimes_, [](const auto& user) { return user.expired(); });
  runtimes_.push_back(runtime.weak_from_this());
}

absl::Status OperatorCache::Use(
    const Context& context, const Settings& settings,
    absl::FunctionRef<absl::StatusOr<Operator>()> create,
    absl::FunctionRef<absl::Status(Runtime&, Operator&)> use) {
  STRIDER_ASSIGN_OR_RETURN(Runtime * runtime, Runtime::Of(context));
  const std::lock_guard lock(runtime->turn_);
  const auto [entry, is_new] = runtime->operators_.try_emplace(this);
  if (is_new) Remember(*runtime);
  auto& kept = entry->second;
  const auto found =
      std::find_if(kept.begin(), kept.end(),
                   [&](const auto& op) { return op.first == settings; });
  if (found != kept.end()) {
    kept.splice(kept.begin(), kept, found);
  } else {
    const profiler::Scope scope("pack weights", profiler::Category::kOperator);
    STRIDER_ASSIGN_OR_RETURN(Operator op, create());
    kept.emplace_front(settings, std::move(op));
    if (kept.size() > kMaxOperators) kept.pop_back();
  }
  return use(*runtime, kept.front().second);
}

}  // namespace strider::internal::xnnpack
