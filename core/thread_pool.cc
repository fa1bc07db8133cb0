#include "strider/core/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strider/core/cpu.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider {
namespace {

// Long enough to bridge the gap between two layers of a network, short enough
// that an idle pool soon gives its cores back.
constexpr std::chrono::microseconds kSpinTime{200};

void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// How many forks lie between this process and the one that first asked.
int Generation() {
  static std::atomic<int> forks{0};
  [[maybe_unused]] static const int kRegistered =
      pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks.load(std::memory_order_relaxed);
}

// Lets threads wait for a condition on atomics without a lost wake-up.
class Signal {
 public:
  void Await(absl::FunctionRef<bool()> condition) {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    do {
      for (int i = 0; i < 32; ++i) {
        if (condition()) return;
        Pause();
      }
    } while (std::chrono::steady_clock::now() < deadline);
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, condition);
    --sleepers_;
  }

  void Notify() {
    if (sleepers_ == 0) return;
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<int> sleepers_{0};
};

}  // namespace

struct ThreadPool::Crew {
  // A worker number that the current job has not handed out, or 0.
  int ClaimSeat() {
    int seat = open_seats;
    while (seat > 0 && !open_seats.compare_exchange_weak(seat, seat - 1)) {
    }
    return seat;
  }

  void Work() {
#ifdef __linux__
    pthread_setname_np(pthread_self(), "strider-worker");
#endif
    while (!stopping) {
      job_posted.Await([this] { return open_seats > 0 || stopping; });
      if (const int seat = ClaimSeat(); seat > 0) {
        (*share)(seat);
        if (--unfinished_seats == 0) job_finished.Notify();
      }
    }
  }

  std::vector<pthread_t> threads;
  const absl::FunctionRef<void(int)>* share = nullptr;
  std::atomic<int> open_seats{0};
  std::atomic<int> unfinished_seats{0};
  std::atomic<bool> taken{false};
  std::atomic<bool> stopping{false};
  Signal job_posted;
  Signal job_finished;
};

ThreadPool::ThreadPool(int size)
    : size_(size), generation_(Generation()), crew_(std::make_unique<Crew>()) {}

absl::StatusOr<std::unique_ptr<ThreadPool>> ThreadPool::Create(int size) {
  if (size == 0) size = std::min(UsableCpus(), kMaxSize);
  STRIDER_RETURN_IF_ERROR(CheckRange("threads", size, 1, kMaxSize));
  std::unique_ptr<ThreadPool> pool(new ThreadPool(size));
  const auto work = [](void* crew) -> void* {
    static_cast<Crew*>(crew)->Work();
    return nullptr;
  };
  // std::thread reports failure only by throwing, which embedders may disable.
  for (int i = 1; i < size; ++i) {
    pthread_t thread{};
    if (const int error =
            pthread_create(&thread, nullptr, work, pool->crew_.get())) {
      return absl::ResourceExhaustedError(
          absl::StrCat("cannot start thread ", i + 1, " of ", size, ": ",
                       std::generic_category().message(error)));
    }
    pool->crew_->threads.push_back(thread);
  }
  return pool;
}

ThreadPool::~ThreadPool() {
  if (generation_ != Generation()) {
    // To destroy a signal would be to wait for sleepers that are not here.
    std::ignore = crew_.release();
    return;
  }
  crew_->stopping = true;
  crew_->job_posted.Notify();
  for (const pthread_t thread : crew_->threads) pthread_join(thread, nullptr);
}

void ThreadPool::Run(int count, absl::FunctionRef<void(int worker)> share) {
  Crew& crew = *crew_;
  if (generation_ != Generation() || crew.taken.exchange(true)) return share(0);
  crew.share = &share;
  crew.unfinished_seats = count - 1;
  crew.open_seats = count - 1;
  crew.job_posted.Notify();
  share(0);
  // The tasks are all taken, so do not wait for a thread that is yet to wake.
  crew.unfinished_seats -= crew.open_seats.exchange(0);
  crew.job_finished.Await([&] { return crew.unfinished_seats == 0; });
  crew.taken = false;
}

}  // namespace strider
