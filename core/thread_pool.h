// Strider's own Workers, made for jobs as short as 100 microseconds: the
// caller works too, and idle threads spin briefly before they sleep.

#ifndef STRIDER_CORE_THREAD_POOL_H_
#define STRIDER_CORE_THREAD_POOL_H_

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/workers.h"

namespace strider {

// Runs one job at a time: callers of Run() must take turns.
class ThreadPool final : public Workers {
 public:
  // Starts `size - 1` threads.
  static absl::StatusOr<std::unique_ptr<ThreadPool>> Create(int size);
  ~ThreadPool() override;

  int size() const override { return static_cast<int>(threads_.size()) + 1; }
  void Run(int count, absl::FunctionRef<void(int worker)> share) override;

 private:
  // Lets threads wait for a condition on atomics without a lost wake-up.
  class Signal {
   public:
    void Await(absl::FunctionRef<bool()> condition);
    void Notify();

   private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::atomic<int> sleepers_{0};
  };

  ThreadPool() = default;
  void Work();
  // A worker number that the current job has not handed out, or 0.
  int ClaimSeat();

  std::vector<pthread_t> threads_;
  const absl::FunctionRef<void(int)>* share_ = nullptr;
  std::atomic<int> open_seats_{0};
  std::atomic<int> unfinished_seats_{0};
  std::atomic<bool> stopping_{false};
  Signal job_posted_;
  Signal job_finished_;
};

}  // namespace strider

#endif  // STRIDER_CORE_THREAD_POOL_H_
