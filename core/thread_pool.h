// Strider's own Workers, made for jobs as short as 100 microseconds: the
// caller works too, and idle threads spin briefly before they sleep.

#ifndef STRIDER_CORE_THREAD_POOL_H_
#define STRIDER_CORE_THREAD_POOL_H_

#include <memory>

#include "absl/status/statusor.h"
#include "strider/core/workers.h"

namespace strider {

// Serves one job at a time. A caller that finds it taken does its job alone, as
// does any in a forked child, where the threads are gone.
class ThreadPool final : public Workers {
 public:
  // Starts `size - 1` threads, from 1 to 1024. A size of 0 stands for the CPUs
  // that the process may use.
  static absl::StatusOr<std::unique_ptr<ThreadPool>> Create(int size);
  static constexpr int kMaxSize = 1024;

  ~ThreadPool() override;

  int size() const override { return size_; }
  void Run(int count, absl::FunctionRef<void(int worker)> share) override;

 private:
  struct Crew;

  explicit ThreadPool(int size);

  const int size_;
  const int generation_;  // Of the process that has the threads.
  std::unique_ptr<Crew> crew_;
};

}  // namespace strider

#endif  // STRIDER_CORE_THREAD_POOL_H_
