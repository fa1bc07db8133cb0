// The vector layer for 64-bit NEON, with or without dot products. simd.h
// states the contract.

#ifndef STRIDER_CORE_SIMD_NEON_H_
#define STRIDER_CORE_SIMD_NEON_H_

#include <arm_neon.h>

#include <cstdint>

#include "strider/core/isa_enum.h"
#include "strider/core/simd/common.h"

#ifdef STRIDER_SIMD_NEON_DOT
#define STRIDER_ISA_NAMESPACE neon_dot
#else
#define STRIDER_ISA_NAMESPACE neon
#endif

namespace strider::STRIDER_ISA_NAMESPACE {

inline constexpr int kLanes = 4;
inline constexpr int kRegisters = 32;

using F32 = float __attribute__((vector_size(16)));
using I32 = int32_t __attribute__((vector_size(16)));

STRIDER_INLINE F32 Splat(float value) { return vdupq_n_f32(value); }
STRIDER_INLINE I32 Splat(int32_t value) { return vdupq_n_s32(value); }
STRIDER_INLINE F32 MulAdd(F32 a, F32 b, F32 c) { return vfmaq_f32(c, a, b); }
// Neither fmin nor fminnm treats NaN as the contract asks.
STRIDER_INLINE F32 Min(F32 a, F32 b) { return a < b ? a : b; }
STRIDER_INLINE F32 Max(F32 a, F32 b) { return a > b ? a : b; }
STRIDER_INLINE I32 RoundToInt(F32 v) { return vcvtnq_s32_f32(v); }

STRIDER_INLINE F32 LoadFirst(const float* from, int64_t count) {
  return F32{count > 0 ? from[0] : 0, count > 1 ? from[1] : 0,
             count > 2 ? from[2] : 0, count > 3 ? from[3] : 0};
}

STRIDER_INLINE void StoreFirst(float* to, F32 v, int64_t count) {
  if (count == kLanes) return vst1q_f32(to, v);
  if (count > 0) to[0] = v[0];
  if (count > 1) to[1] = v[1];
  if (count > 2) to[2] = v[2];
}

STRIDER_INLINE I32 LoadBytes(const uint8_t* from) {
  uint32_t bytes = 0;
  __builtin_memcpy(&bytes, from, kLanes);
  return vreinterpretq_s32_u32(
      vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes)))));
}

STRIDER_INLINE I32 LoadBytePairs(const uint8_t* from) {
  return vreinterpretq_s32_u16(vmovl_u8(vld1_u8(from)));
}

STRIDER_INLINE void StoreBytes(uint8_t* to, I32 v) {
  const int16x4_t halves = vmovn_s32(v);
  const int8x8_t bytes = vmovn_s16(vcombine_s16(halves, halves));
  __builtin_memcpy(to, &bytes, kLanes);
}

// The narrowing moves apply to operands that a whole row or column of a tile
// shares, which leaves two smlal for each sum.
STRIDER_INLINE I32 DotPairs(I32 sum, I32 x, I32 w) {
  sum = vmlal_s16(sum, vmovn_s32(x), vmovn_s32(w));
  return vmlal_s16(sum, vshrn_n_s32(x, 16), vshrn_n_s32(w, 16));
}

#ifdef STRIDER_SIMD_NEON_DOT

inline constexpr Isa kIsa = Isa::kNeonDot;
inline constexpr QuadDot kQuadDot = QuadDot::kSigned;

STRIDER_INLINE I32 DotQuads(I32 sum, I32 x, I32 w) {
  return vdotq_s32(sum, vreinterpretq_s8_s32(x), vreinterpretq_s8_s32(w));
}

#else

inline constexpr Isa kIsa = Isa::kNeon;
inline constexpr QuadDot kQuadDot = QuadDot::kAbsent;

I32 DotQuads(I32 sum, I32 x, I32 w);

#endif

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_CORE_SIMD_NEON_H_
