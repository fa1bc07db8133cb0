// Sums of the counts that users supply, which must not wrap round.

#ifndef STRIDER_PROFILER_SATURATING_H_
#define STRIDER_PROFILER_SATURATING_H_

#include <cstdint>
#include <limits>

namespace strider::profiler::internal {

inline void AddSaturating(int64_t& sum, int64_t term) {
  using Limits = std::numeric_limits<int64_t>;
  if (__builtin_add_overflow(sum, term, &sum)) {
    sum = term > 0 ? Limits::max() : Limits::min();
  }
}

}  // namespace strider::profiler::internal

#endif  // STRIDER_PROFILER_SATURATING_H_
