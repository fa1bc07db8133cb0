// The register tile of every matrix product: kRows by kVectors of sums, to
// which each k-step adds the outer product of a column of inputs and a row of
// weights. microkernel.h and fast_conv/batched_gemm.h take it through the
// depth.
//
// `Math` is the arithmetic, and has:
//   Lane, Vector       a 32-bit operand, and kLanes of them or of their sums
//   kElementBytes      of each value in a lane
//   kSuffix            of the kernel's name
//   kSpareRegisters    the temporaries that Accumulate() needs
//   kCyclesPerKStep    see GemmKernels
//   static Vector Accumulate(sum, x, w)
//   static void AccumulateRow(sums, x, ws)   optional: the same for a whole row
//   kTakesExtraSteps   see KernelArgs
//   kDoubled           whether it has AccumulateTwo(sum, x0, w0, x1, w1) too

#ifndef STRIDER_OPS_CPU_GEMM_REGISTER_TILE_H_
#define STRIDER_OPS_CPU_GEMM_REGISTER_TILE_H_

#include "strider/core/simd/simd.h"

namespace strider::STRIDER_ISA_NAMESPACE {

inline constexpr int64_t kVectorBytes = sizeof(F32);

// Returns `pointer`, but keeps gcc from deriving it from another, which it does
// with a table of offsets or an addition inside the loop.
template <typename T>
STRIDER_INLINE T* Opaque(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

// Reads packed weights, a k-step at a time, from kPanels panels side by side.
template <int kPanels = 1, int kPrefetchBytes = 0>
struct PanelReader {
  template <typename Vector, int kVectors>
  STRIDER_INLINE void Read(Vector (&w)[kVectors]) {
    constexpr int kWidth = kVectors / kPanels;
    STRIDER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const int64_t at = v % kWidth * kVectorBytes;
      const std::byte* from = next + v / kWidth * panel_step + at;
      w[v] = LoadAs<Vector>(from);
      if (kPrefetchBytes != 0 && at % 64 == 0)
        __builtin_prefetch(from + kPrefetchBytes);
    }
    next += kWidth * kVectorBytes;
  }

  const std::byte* next;
  int64_t panel_step;
};

template <typename Math, int kRows, int kVectors>
struct RegisterTile {
  using Vector = typename Math::Vector;
  using Rows = const std::byte* [kRows];

  STRIDER_INLINE RegisterTile() {
    STRIDER_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i)
      sums[i / kVectors][i % kVectors] = Vector{};
  }

  // The inputs are `at` bytes into each of the `rows`.
  template <typename Reader>
  STRIDER_INLINE void Step(const Rows& rows, int64_t at, Reader& weights) {
    Vector w[kVectors];
    weights.Read(w);
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Vector x = Broadcast(rows[r] + at);
      if constexpr (requires { Math::AccumulateRow(sums[r], x, w); }) {
        Math::AccumulateRow(sums[r], x, w);
      } else {
        STRIDER_UNROLL
        for (int v = 0; v < kVectors; ++v)
          sums[r][v] = Math::Accumulate(sums[r][v], x, w[v]);
      }
    }
  }

  template <typename Reader>
  STRIDER_INLINE void TwoSteps(const Rows& rows, const int32_t* at,
                               Reader& weights) {
    if constexpr (Math::kDoubled) {
      Vector w[2][kVectors];
      weights.Read(w[0]);
      weights.Read(w[1]);
      STRIDER_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const Vector x0 = Broadcast(rows[r] + at[0]);
        const Vector x1 = Broadcast(rows[r] + at[1]);
        STRIDER_UNROLL
        for (int v = 0; v < kVectors; ++v)
          sums[r][v] =
              Math::AccumulateTwo(sums[r][v], x0, w[0][v], x1, w[1][v]);
      }
    } else {
      Step(rows, at[0], weights);
      Step(rows, at[1], weights);
    }
  }

  static STRIDER_INLINE Vector Broadcast(const std::byte* lane) {
    return Splat(LoadAs<typename Math::Lane>(lane));
  }

  Vector sums[kRows][kVectors];
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_REGISTER_TILE_H_
