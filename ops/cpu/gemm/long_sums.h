// Keeps a register tile's float sums from drifting. A running sum of like terms
// errs in proportion to its length, so a long one is taken in parts, which are
// added up in float64. Only the number of k-steps decides where the parts end.

#ifndef STRIDER_OPS_CPU_GEMM_LONG_SUMS_H_
#define STRIDER_OPS_CPU_GEMM_LONG_SUMS_H_

#include <type_traits>

#include "strider/core/simd/simd.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// Out of line, to be compiled once for all tiles.
[[gnu::noinline]] inline void AddParts(float* parts, int count, bool first,
                                       double* totals) {
  for (int i = 0; i < count; ++i) {
    totals[i] = parts[i] + (first ? 0 : totals[i]);
    parts[i] = static_cast<float>(totals[i]);
  }
}

// Calls add(first, end), which adds those k-steps to `sums`, for all from
// `first` to `end`. The number of each call's is even if that of all is.
template <typename Vector, int kRows, int kVectors, typename Add>
STRIDER_INLINE void SumInParts(Vector (&sums)[kRows][kVectors],
                               const int32_t* first, const int32_t* end,
                               Add add) {
  constexpr int64_t kLongestWholeSum = 8192;
  constexpr int64_t kPartSteps = 256;
  if constexpr (!std::is_same_v<Vector, F32>) {
    add(first, end);
  } else {
    constexpr int kCount = kRows * kVectors;
    double totals[kCount * kLanes];
    const int64_t steps =
        end - first <= kLongestWholeSum ? end - first : kPartSteps;
    for (const int32_t* k = first;;) {
      const int32_t* const start = k;
      k += Min(steps, end - k);
      add(start, k);
      if (start == first && k == end) [[likely]]
        return;
      // Taking the address of `sums` itself would keep them out of registers.
      F32 parts[kCount];
      STRIDER_UNROLL
      for (int i = 0; i < kCount; ++i)
        parts[i] = sums[i / kVectors][i % kVectors];
      AddParts(reinterpret_cast<float*>(parts), kCount * kLanes, start == first,
               totals);
      STRIDER_UNROLL
      for (int i = 0; i < kCount; ++i)
        sums[i / kVectors][i % kVectors] = k == end ? parts[i] : F32{};
      if (k == end) return;
    }
  }
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_LONG_SUMS_H_
