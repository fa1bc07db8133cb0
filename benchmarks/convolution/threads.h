// Keeps the threads of one backend out of the way of each other and of the next
// backend. This works through Linux, so it needs no help from any of them.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_THREADS_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_THREADS_H_

#include <sched.h>

namespace strider::bench {

// Returns once the process's other threads have stopped spinning, so that they
// take no core from the next contender. Gives up on those that never sleep.
void AwaitSleepingThreads();

// While it lives, the caller and each worker of a pool have CPUs of their own.
// A virtual machine's scheduler may otherwise wake a worker on the caller's CPU
// and leave it there, where an OpenMP barrier spins for a whole time slice.
class SeparateCpus {
 public:
  // `threads` is the size of each pool, the caller included. Does nothing if
  // that is 1, or more than there are CPUs.
  explicit SeparateCpus(int threads);
  SeparateCpus(const SeparateCpus&) = delete;
  SeparateCpus& operator=(const SeparateCpus&) = delete;
  ~SeparateCpus();

 private:
  cpu_set_t allowed_ = {};
  bool separated_ = false;
};

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_THREADS_H_
