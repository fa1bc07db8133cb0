#include "strider/core/thread_pool.h"

#include <chrono>
#include <system_error>

#include "absl/strings/str_cat.h"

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

}  // namespace

void ThreadPool::Signal::Await(absl::FunctionRef<bool()> condition) {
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

void ThreadPool::Signal::Notify() {
  if (sleepers_ == 0) return;
  const std::lock_guard lock(mutex_);
  changed_.notify_all();
}

absl::StatusOr<std::unique_ptr<ThreadPool>> ThreadPool::Create(int size) {
  std::unique_ptr<ThreadPool> pool(new ThreadPool);
  const auto work = [](void* self) -> void* {
    static_cast<ThreadPool*>(self)->Work();
    return nullptr;
  };
  // std::thread reports failure only by throwing, which embedders may disable.
  for (int i = 1; i < size; ++i) {
    pthread_t thread{};
    if (const int error = pthread_create(&thread, nullptr, work, pool.get())) {
      return absl::ResourceExhaustedError(
          absl::StrCat("cannot start thread ", i + 1, " of ", size, ": ",
                       std::generic_category().message(error)));
    }
    pool->threads_.push_back(thread);
  }
  return pool;
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  job_posted_.Notify();
  for (const pthread_t thread : threads_) pthread_join(thread, nullptr);
}

void ThreadPool::Run(int count, absl::FunctionRef<void(int worker)> share) {
  share_ = &share;
  unfinished_seats_ = count - 1;
  open_seats_ = count - 1;
  job_posted_.Notify();
  share(0);
  // The tasks are all taken, so do not wait for a thread that is yet to wake.
  unfinished_seats_ -= open_seats_.exchange(0);
  job_finished_.Await([this] { return unfinished_seats_ == 0; });
}

int ThreadPool::ClaimSeat() {
  int seat = open_seats_;
  while (seat > 0 && !open_seats_.compare_exchange_weak(seat, seat - 1)) {
  }
  return seat;
}

void ThreadPool::Work() {
#ifdef __linux__
  pthread_setname_np(pthread_self(), "strider-worker");
#endif
  while (!stopping_) {
    job_posted_.Await([this] { return open_seats_ > 0 || stopping_; });
    if (const int seat = ClaimSeat(); seat > 0) {
      (*share_)(seat);
      if (--unfinished_seats_ == 0) job_finished_.Notify();
    }
  }
}

}  // namespace strider
