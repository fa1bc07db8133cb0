// The cheapest steady clock of the machine, and its conversion to nanoseconds.

#ifndef STRIDER_PROFILER_CLOCK_H_
#define STRIDER_PROFILER_CLOCK_H_

#include <chrono>
#include <cstdint>

namespace strider::profiler::internal {

inline int64_t SteadyNanoseconds() {
  return std::chrono::nanoseconds(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

// Whether x86's time-stamp counter ignores frequency scaling and sleep.
bool HasInvariantTsc();

// The processor's counter costs a third of a call to the system's clock.
inline int64_t Ticks() {
#if defined(__x86_64__)
  static const bool invariant = HasInvariantTsc();
  return invariant ? static_cast<int64_t>(__builtin_ia32_rdtsc())
                   : SteadyNanoseconds();
#elif defined(__aarch64__)
  int64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#else
  return SteadyNanoseconds();
#endif
}

// One moment on both clocks.
struct Instant {
  static Instant Now();

  int64_t ticks = 0;
  int64_t nanoseconds = 0;
};

// Measures the rate of the ticks over the very interval in which they were
// taken, so nothing waits for a calibration.
class Timeline {
 public:
  Timeline(Instant begin, Instant end);

  int64_t duration_ns() const { return duration_ns_; }

  // The time since `begin`, clamped to the interval.
  int64_t Nanoseconds(int64_t ticks) const;

 private:
  int64_t first_tick_;
  int64_t last_tick_;
  int64_t duration_ns_;
  double ns_per_tick_;
};

}  // namespace strider::profiler::internal

#endif  // STRIDER_PROFILER_CLOCK_H_
