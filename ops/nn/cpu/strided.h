// Loads and stores of up to a vector of floats that need not be adjacent.

#ifndef STRIDER_OPS_NN_CPU_STRIDED_H_
#define STRIDER_OPS_NN_CPU_STRIDED_H_

#include <cstdint>

#include "strider/core/simd/simd.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// All bits set in the first `count` lanes, and none in the others.
STRIDER_INLINE I32 FirstLanes(int64_t count) {
  return LaneNumbers() < static_cast<int32_t>(count);
}

// The slow cases stay out of line, to keep the kernels around them small.
[[gnu::noinline]] inline F32 Gather(const float* from, int64_t step,
                                    int64_t count) {
  F32 v = {};
  for (int i = 0; i < kLanes; ++i) v[i] = i < count ? from[i * step] : 0;
  return v;
}

[[gnu::noinline]] inline void Scatter(float* to, int64_t step, int64_t count,
                                      F32 v) {
  for (int i = 0; i < count; ++i) to[i * step] = v[i];
}

// `count` is from 1 to kLanes. Lanes past it hold no particular value.
STRIDER_INLINE F32 LoadStrided(const float* from, int64_t step, int64_t count) {
  if (step == 1) return count == kLanes ? Load(from) : LoadFirst(from, count);
  return step == 0 ? Splat(*from) : Gather(from, step, count);
}

STRIDER_INLINE void StoreStrided(float* to, int64_t step, int64_t count,
                                 F32 v) {
  if (step != 1) return Scatter(to, step, count, v);
  if (count == kLanes) return Store(to, v);
  StoreFirst(to, v, count);
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_NN_CPU_STRIDED_H_
