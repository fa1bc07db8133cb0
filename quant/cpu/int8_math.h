// The arithmetic of byte register tiles: each a `Math` for register_tile.h.

#ifndef STRIDER_QUANT_CPU_INT8_MATH_H_
#define STRIDER_QUANT_CPU_INT8_MATH_H_

#include <type_traits>

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm/pair_math.h"

namespace strider::STRIDER_ISA_NAMESPACE {

struct QuadMath {
  using Lane = int32_t;
  using Vector = I32;
  static constexpr int kElementBytes = 1;
  static constexpr const char* kSuffix = "_i8";
  // The saturating sequence holds a product and a vector of ones.
  static constexpr int kSpareRegisters =
      kQuadDot == QuadDot::kUnsignedSaturating ? 2 : 0;
  static constexpr double kCyclesPerKStep = kSpareRegisters == 0 ? 0.53 : 1.1;
  static constexpr bool kDoubled = false;
  static constexpr bool kTakesExtraSteps =
      kQuadDot == QuadDot::kUnsignedSaturating;

  static STRIDER_INLINE I32 Accumulate(I32 sum, I32 x, I32 w) {
    return DotQuads(sum, x, w);
  }
};

// Where DotQuads saturates, adding two k-steps' products in int16 saves half of
// the multiplications that only widen.
struct DoubledQuadMath : QuadMath {
  static constexpr const char* kSuffix = "_i8x2";
  static constexpr int kSpareRegisters = 3;
  static constexpr double kCyclesPerKStep = 0.95;
  static constexpr bool kDoubled = true;

  static STRIDER_INLINE I32 AccumulateTwo(I32 sum, I32 x0, I32 w0, I32 x1,
                                          I32 w1) {
    const U16 products = reinterpret_cast<U16>(MultiplyBytePairs(x0, w0)) +
                         reinterpret_cast<U16>(MultiplyBytePairs(x1, w1));
    return DotPairs(sum, reinterpret_cast<I32>(products), Splat(0x00010001));
  }
};

// For weights that are read once, so that it pays to keep them as bytes and
// widen them in registers. The inputs are unsigned.
struct WidenedQuadMath : QuadMath {
  static constexpr bool kTakesExtraSteps = false;
  static constexpr int kSpareRegisters = PairMath::kSpareRegisters + 3;
  static constexpr double kCyclesPerKStep = 3 * PairMath::kCyclesPerKStep;

  static STRIDER_INLINE I32 Accumulate(I32 sum, I32 x, I32 w) {
    using I16 = int16_t __attribute__((vector_size(sizeof(I32))));
    const I16 even = reinterpret_cast<I16>(reinterpret_cast<U16>(w) << 8) >> 8;
    const I16 odd = reinterpret_cast<I16>(w) >> 8;
    sum = DotPairs(sum, x & 0x00FF00FF, reinterpret_cast<I32>(even));
    return DotPairs(sum, reinterpret_cast<I32>(reinterpret_cast<U16>(x) >> 8),
                    reinterpret_cast<I32>(odd));
  }
};

// Exact for any bytes.
using AnyQuadMath = std::conditional_t<kQuadDot == QuadDot::kUnsigned ||
                                           kQuadDot == QuadDot::kSigned,
                                       QuadMath, WidenedQuadMath>;

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_QUANT_CPU_INT8_MATH_H_
