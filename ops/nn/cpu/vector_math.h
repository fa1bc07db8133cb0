// Elementary functions of vectors. Each gives NaN for NaN. The coefficients are
// minimax fits of the relative error, which is given before rounding.

#ifndef STRIDER_OPS_NN_CPU_VECTOR_MATH_H_
#define STRIDER_OPS_NN_CPU_VECTOR_MATH_H_

#include <cstdint>

#include "strider/core/simd/simd.h"

namespace strider::STRIDER_ISA_NAMESPACE {

inline constexpr float kInfinity = __builtin_inff();

STRIDER_INLINE U32 Bits(F32 v) { return reinterpret_cast<U32>(v); }
STRIDER_INLINE F32 FromBits(U32 bits) { return reinterpret_cast<F32>(bits); }

STRIDER_INLINE F32 Abs(F32 x) { return FromBits(Bits(x) & 0x7fffffffU); }

// `size` is not negative.
STRIDER_INLINE F32 WithSignOf(F32 x, F32 size) {
  return FromBits(Bits(size) | (Bits(x) & 0x80000000U));
}

// `result`, or NaN where `x` is. All bits set is a NaN too.
STRIDER_INLINE F32 OrNan(F32 x, F32 result) {
  const I32 is_nan = x != x;  // NOLINT(misc-redundant-expression)
  return FromBits(Bits(result) | reinterpret_cast<U32>(is_nan));
}

// Min() and Max() drop a NaN on their left.
STRIDER_INLINE F32 MinOrNan(F32 a, F32 b) { return OrNan(a, Min(a, b)); }
STRIDER_INLINE F32 MaxOrNan(F32 a, F32 b) { return OrNan(a, Max(a, b)); }

// Half to even. From 2^23 on, floats are integers.
STRIDER_INLINE F32 Round(F32 x) {
  const F32 size = Abs(x);
  return size < 0x1p23F ? WithSignOf(x, (size + 0x1p23F) - 0x1p23F) : x;
}

STRIDER_INLINE F32 Sqrt(F32 x) {
#if defined(STRIDER_SIMD_AVX2)
  return _mm256_sqrt_ps(x);
#elif defined(STRIDER_SIMD_AVX512) && !defined(STRIDER_SIMD_EMULATED)
  return _mm512_sqrt_ps(x);
#elif defined(STRIDER_SIMD_NEON)
  return vsqrtq_f32(x);
#else
  for (int i = 0; i < kLanes; ++i) x[i] = __builtin_sqrtf(x[i]);
  return x;
#endif
}

// The coefficients start at the highest power.
template <typename... Floats>
STRIDER_INLINE F32 Polynomial(F32 x, float first, Floats... rest) {
  F32 sum = Splat(first);
  ((sum = MulAdd(sum, x, Splat(rest))), ...);
  return sum;
}

// Adding this to a small float leaves the nearest integer in the low bits.
inline constexpr float kRounder = 0x1.8p23F;

// 2^n for `rounded` = n + kRounder. It is 0 at n = -127 and infinite at 128.
STRIDER_INLINE F32 PowerOfTwo(F32 rounded) {
  return FromBits((Bits(rounded) << 23) + 0x3f800000U);
}

// n + kRounder for the n that is nearest to x / ln 2.
STRIDER_INLINE F32 NearestExponent(F32 x) {
  return MulAdd(x, Splat(1.44269504F), Splat(kRounder));
}

// x - n ln 2. The first part of ln 2 is short, so its product is exact.
STRIDER_INLINE F32 LessLn2Times(F32 x, F32 n) {
  return MulAdd(n, Splat(2.12194440e-4F), MulAdd(n, Splat(-0.693359375F), x));
}

// e^x / 2^n, to 9e-8.
STRIDER_INLINE F32 ExpFraction(F32 x, F32 n) {
  return Polynomial(LessLn2Times(x, n), 0.00829028369F, 0.0418980991F,
                    0.166676376F, 0.499991483F, 0.999999707F, 1.0F);
}

// Scales in two halves, so that it overflows and underflows where e^x does.
STRIDER_INLINE F32 Exp(F32 x) {
  x = Clamp(x, Splat(-105.0F), Splat(89.0F));
  const F32 n = NearestExponent(x) - kRounder;
  const F32 half = MulAdd(n, Splat(0.5F), Splat(kRounder));
  const F32 rest = n - (half - kRounder) + kRounder;
  return ExpFraction(x, n) * PowerOfTwo(half) * PowerOfTwo(rest);
}

// 2^x for x of at most 127. It is 2^-100 below -100.
STRIDER_INLINE F32 Exp2(F32 x) {
  x = Max(Splat(-100.0F), x);
  const F32 rounded = x + kRounder;
  return Polynomial(x - (rounded - kRounder), 0.00132646776F, 0.00967155184F,
                    0.0555073421F, 0.240222415F, 0.693146977F, 1.0F) *
         PowerOfTwo(rounded);
}

// For a term of a sum that is at least 1: zero under 1e-38, infinite over 2e38.
STRIDER_INLINE F32 ExpOfNormalRange(F32 x) {
  x = Clamp(x, Splat(-88.0F), Splat(89.0F));
  const F32 rounded = NearestExponent(x);
  return ExpFraction(x, rounded - kRounder) * PowerOfTwo(rounded);
}

// 2^n (e^r - 1) + (2^n - 1), with Taylor's series, which cannot cancel near 0.
STRIDER_INLINE F32 Expm1(F32 x) {
  x = Clamp(x, Splat(-20.0F), Splat(89.0F));
  const F32 rounded = Min(Splat(kRounder + 127), NearestExponent(x));
  const F32 r = LessLn2Times(x, rounded - kRounder);
  const F32 series = Polynomial(r, 1.0F / 40320, 1.0F / 5040, 1.0F / 720,
                                1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F);
  const F32 power = PowerOfTwo(rounded);
  return MulAdd(MulAdd(r * series, r, r), power, power - 1.0F);
}

// With x = 2^n m and m within a factor of sqrt 2 of 1, ln m is 2 atanh(s) for
// s = (m - 1) / (m + 1), whose series is short.
STRIDER_INLINE F32 Log(F32 x) {
  constexpr uint32_t kRootOfHalf = 0x3f3504f3;
  const I32 subnormal = x < 0x1p-126F;
  const U32 bits = Bits(subnormal ? x * 0x1p23F : x) - kRootOfHalf;
  const F32 n = ToFloat((reinterpret_cast<I32>(bits) >> 23) - (subnormal & 23));
  const F32 m = FromBits((bits & 0x7fffffU) + kRootOfHalf);
  const F32 s = (m - 1.0F) / (m + 1.0F);
  const F32 series =
      s * Polynomial(s * s, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F);
  const F32 positive = x < kInfinity ? LessLn2Times(series, -n) : x;
  const F32 other = x == 0 ? Splat(-kInfinity) : Splat(__builtin_nanf(""));
  return x > 0 ? positive : other;
}

// An odd function that rounds to 1 from `limit` on, given its `value` below.
STRIDER_INLINE F32 Saturate(F32 x, float limit, F32 value) {
  const F32 size = Abs(x) >= limit ? Splat(1.0F) : Min(Splat(1.0F), Abs(value));
  return WithSignOf(x, size);
}

// To 2e-8.
STRIDER_INLINE F32 Tanh(F32 x) {
  const F32 s = x * x;
  const F32 p = Polynomial(s, 1.33191082e-08F, 2.05835104e-05F, 0.00349403646F,
                           0.133797196F, 1.0F);
  const F32 q = Polynomial(s, 7.76203517e-07F, 0.000328309586F, 0.0258710806F,
                           0.467130348F, 1.0F);
  return Saturate(x, 9.02F, x * p / q);
}

// To 2e-8.
STRIDER_INLINE F32 Erf(F32 x) {
  const F32 s = x * x;
  const F32 p = Polynomial(s, 2.05008623e-06F, 0.000284883436F, 0.00376563926F,
                           0.0527487927F, 0.190406958F, 1.12837915F);
  const F32 q = Polynomial(s, 3.80917414e-05F, 0.00116254131F, 0.0149692611F,
                           0.114109319F, 0.502076514F, 1.0F);
  return Saturate(x, 3.92F, x * p / q);
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_NN_CPU_VECTOR_MATH_H_
