// Divides by a scale, for results that are going to be rounded to bytes.

#ifndef STRIDER_QUANT_CPU_DIVIDER_H_
#define STRIDER_QUANT_CPU_DIVIDER_H_

#include "strider/core/simd/simd.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// Intel's processors take as long for a division as for thirty multiplications.
// But with the reciprocal and the exact remainder, two fused multiply-adds give
// the same correctly rounded quotient (Brisebarre, Muller and Raina, 2004).
class Divider {
 public:
  Divider() = default;
  STRIDER_INLINE explicit Divider(float scale)
      : scale_(scale),
        reciprocal_(1 / scale),
        // Beyond these, a remainder could underflow or a bound overflow.
        multiplies_(kIsa != Isa::kPortable && scale >= 0x1p-60F &&
                    scale <= 0x1p60F) {}

  // Quotients beyond 512 may become 512, on either side. No value is NaN.
  template <int kCount>
  STRIDER_INLINE void Divide(F32 (&x)[kCount]) const {
    if (scale_ == 1) return;
    if (!multiplies_) [[unlikely]] {
      STRIDER_UNROLL
      for (F32& value : x) value /= scale_;
      return;
    }
    const F32 reciprocal = Splat(reciprocal_);
    const F32 negated = Splat(-scale_);
    const F32 bound = Splat(512 * scale_);
    STRIDER_UNROLL
    for (F32& value : x) {
      const F32 dividend = Limited(value, bound);
      const F32 guess = dividend * reciprocal;
      value = MulAdd(MulAdd(guess, negated, dividend), reciprocal, guess);
    }
  }

 private:
  static STRIDER_INLINE F32 Limited(F32 x, F32 bound) {
#ifdef STRIDER_HAS_AVX512_INTRINSICS
    constexpr int kSmallerSizeWithFirstSign = 2;
    return _mm512_range_ps(x, bound, kSmallerSizeWithFirstSign);
#else
    return Clamp(x, -bound, bound);
#endif
  }

  float scale_;
  float reciprocal_;
  bool multiplies_;
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_QUANT_CPU_DIVIDER_H_
