// The vector layer for any processor: the compiler maps its 16-byte vectors to
// whatever the baseline has. simd.h states the contract.

#ifndef STRIDER_CORE_SIMD_PORTABLE_H_
#define STRIDER_CORE_SIMD_PORTABLE_H_

#include <cstdint>

#include "strider/core/isa_enum.h"
#include "strider/core/simd/common.h"

#define STRIDER_ISA_NAMESPACE portable

namespace strider::portable {

inline constexpr Isa kIsa = Isa::kPortable;
inline constexpr int kLanes = 4;
inline constexpr int kRegisters = 16;
inline constexpr QuadDot kQuadDot = QuadDot::kAbsent;

using F32 = float __attribute__((vector_size(16)));
using I32 = int32_t __attribute__((vector_size(16)));

STRIDER_INLINE F32 Splat(float v) { return F32{v, v, v, v}; }
STRIDER_INLINE I32 Splat(int32_t v) { return I32{v, v, v, v}; }
STRIDER_INLINE F32 MulAdd(F32 a, F32 b, F32 c) { return a * b + c; }
STRIDER_INLINE F32 Min(F32 a, F32 b) { return a < b ? a : b; }
STRIDER_INLINE F32 Max(F32 a, F32 b) { return a > b ? a : b; }

// Floats from 2^23 to 2^24 are consecutive integers, so the addition rounds.
STRIDER_INLINE I32 RoundToInt(F32 v) {
  const F32 middle = Splat(0x1.8p23F);
  return reinterpret_cast<I32>(v + middle) - reinterpret_cast<I32>(middle);
}

STRIDER_INLINE F32 LoadFirst(const float* from, int64_t count) {
  F32 v = {};
  __builtin_memcpy(&v, from, count * sizeof(float));
  return v;
}

STRIDER_INLINE void StoreFirst(float* to, F32 v, int64_t count) {
  __builtin_memcpy(to, &v, count * sizeof(float));
}

STRIDER_INLINE I32 LoadBytes(const uint8_t* from) {
  return I32{from[0], from[1], from[2], from[3]};
}

STRIDER_INLINE I32 LoadBytePairs(const uint8_t* from) {
  using I16 = int16_t __attribute__((vector_size(16)));
  return reinterpret_cast<I32>(I16{from[0], from[1], from[2], from[3], from[4],
                                   from[5], from[6], from[7]});
}

STRIDER_INLINE void StoreBytes(uint8_t* to, I32 v) {
  for (int i = 0; i < kLanes; ++i) to[i] = static_cast<uint8_t>(v[i]);
}

STRIDER_INLINE I32 DotPairs(I32 sum, I32 x, I32 w) {
  using U32 = uint32_t __attribute__((vector_size(16)));
  using I16 = int16_t __attribute__((vector_size(16)));
#ifdef __SSE2__
  // Part of x86-64's baseline, which has no 32-bit vector multiply.
  const I32 products = __builtin_ia32_pmaddwd128(reinterpret_cast<I16>(x),
                                                 reinterpret_cast<I16>(w));
  return reinterpret_cast<I32>(reinterpret_cast<U32>(sum) +
                               reinterpret_cast<U32>(products));
#else
  const auto a = reinterpret_cast<I16>(x);
  const auto b = reinterpret_cast<I16>(w);
  auto result = reinterpret_cast<U32>(sum);
  for (int i = 0; i < 2 * kLanes; ++i) result[i / 2] += a[i] * b[i];
  return reinterpret_cast<I32>(result);
#endif
}

I32 DotQuads(I32 sum, I32 x, I32 w);

}  // namespace strider::portable

#endif  // STRIDER_CORE_SIMD_PORTABLE_H_
