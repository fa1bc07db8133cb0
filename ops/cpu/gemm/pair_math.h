// The arithmetic of int16 register tiles: a `Math` for register_tile.h.

#ifndef STRIDER_OPS_CPU_GEMM_PAIR_MATH_H_
#define STRIDER_OPS_CPU_GEMM_PAIR_MATH_H_

#include "strider/core/simd/simd.h"

namespace strider::STRIDER_ISA_NAMESPACE {

struct PairMath {
  using Lane = int32_t;
  using Vector = I32;
  static constexpr int kElementBytes = sizeof(int16_t);
  static constexpr const char* kSuffix = "_i16";
  // NEON splits each operand in two; x86 without VNNI holds a product.
  static constexpr int kSpareRegisters =
      kIsa == Isa::kNeon || kIsa == Isa::kNeonDot         ? 6
      : kIsa == Isa::kAvxVnni || kIsa == Isa::kAvx512Vnni ? 0
                                                          : 1;
  static constexpr double kCyclesPerKStep = kSpareRegisters == 0   ? 0.53
                                            : kSpareRegisters == 1 ? 0.68
                                                                   : 1;
  static constexpr bool kDoubled = false;
  static constexpr bool kTakesExtraSteps = false;

  static STRIDER_INLINE I32 Accumulate(I32 sum, I32 x, I32 w) {
    return DotPairs(sum, x, w);
  }

#ifdef STRIDER_SIMD_AVX2
  // In the order that a Zen 3 runs fastest. Left to itself, gcc spills a
  // product.
  static STRIDER_INLINE void AccumulateRow(I32 (&sums)[2], I32 x,
                                           const I32 (&w)[2]) {
    I32 products;
    asm("vpmaddwd %4, %3, %2\n\tvpmaddwd %5, %3, %3\n\t"
        "vpaddd %2, %0, %0\n\tvpaddd %3, %1, %1"
        : "+x"(sums[0]), "+x"(sums[1]), "=&x"(products), "+&x"(x)
        : "x"(w[0]), "x"(w[1]));
  }
#endif
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_PAIR_MATH_H_
