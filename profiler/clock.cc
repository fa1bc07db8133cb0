#include "strider/profiler/clock.h"

#include <algorithm>
#include <limits>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace strider::profiler::internal {

bool HasInvariantTsc() {
#ifdef __x86_64__
  constexpr unsigned kPowerManagementLeaf = 0x80000007;
  constexpr unsigned kInvariantTsc = 1U << 8;
  unsigned unused = 0;
  unsigned edx = 0;
  return __get_cpuid(kPowerManagementLeaf, &unused, &unused, &unused, &edx) &&
         (edx & kInvariantTsc) != 0;
#else
  return false;
#endif
}

Instant Instant::Now() {
  // The thread may be preempted between the clocks: keep the tightest try.
  Instant best;
  int64_t best_gap = std::numeric_limits<int64_t>::max();
  for (int i = 0; i < 3; ++i) {
    const int64_t before = Ticks();
    const int64_t nanoseconds = SteadyNanoseconds();
    const int64_t gap = Ticks() - before;
    if (gap < best_gap) {
      best_gap = gap;
      best = {.ticks = before + gap / 2, .nanoseconds = nanoseconds};
    }
  }
  return best;
}

Timeline::Timeline(Instant begin, Instant end)
    : first_tick_(begin.ticks),
      last_tick_(end.ticks),
      duration_ns_(end.nanoseconds - begin.nanoseconds),
      ns_per_tick_(
          static_cast<double>(duration_ns_) /
          static_cast<double>(std::max<int64_t>(end.ticks - begin.ticks, 1))) {}

int64_t Timeline::Nanoseconds(int64_t ticks) const {
  if (ticks >= last_tick_) return duration_ns_;
  const double elapsed =
      static_cast<double>(ticks - first_tick_) * ns_per_tick_;
  return static_cast<int64_t>(
      std::clamp(elapsed, 0.0, static_cast<double>(duration_ns_)));
}

}  // namespace strider::profiler::internal
