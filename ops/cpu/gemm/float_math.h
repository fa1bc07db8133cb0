// The arithmetic of float register tiles: a `Math` for register_tile.h.

#ifndef STRIDER_OPS_CPU_GEMM_FLOAT_MATH_H_
#define STRIDER_OPS_CPU_GEMM_FLOAT_MATH_H_

#include "strider/core/simd/simd.h"

namespace strider::STRIDER_ISA_NAMESPACE {

struct FloatMath {
  using Lane = float;
  using Vector = F32;
  static constexpr int kElementBytes = sizeof(float);
  static constexpr const char* kSuffix = "";
  static constexpr int kSpareRegisters = kIsa == Isa::kPortable ? 1 : 0;
  static constexpr double kCyclesPerKStep = 0.53;
  static constexpr bool kDoubled = false;
  static constexpr bool kTakesExtraSteps = false;

  static STRIDER_INLINE F32 Accumulate(F32 sum, F32 x, F32 w) {
#if defined(STRIDER_SIMD_AVX2)
    // With the intrinsic, gcc moves the sums from register to register, and
    // there is none to spare.
    asm("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(x), "x"(w));
    return sum;
#else
    return MulAdd(x, w, sum);
#endif
  }
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_FLOAT_MATH_H_
