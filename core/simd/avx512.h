// The vector layer for AVX-512, with or without VNNI, and beside AMX. simd.h
// states the contract.

#ifndef STRIDER_CORE_SIMD_AVX512_H_
#define STRIDER_CORE_SIMD_AVX512_H_

#include <cstdint>

#include "strider/core/isa_enum.h"
#include "strider/core/simd/common.h"
#include "strider/core/simd/x86_intrinsics.h"

#if defined(STRIDER_SIMD_AMX)
#define STRIDER_ISA_NAMESPACE amx
#elif defined(STRIDER_SIMD_AVX512_VNNI)
#define STRIDER_ISA_NAMESPACE avx512_vnni
#else
#define STRIDER_ISA_NAMESPACE avx512
#endif

// For code that uses intrinsics of its own, which emulation does not have.
#ifndef STRIDER_SIMD_EMULATED
#define STRIDER_HAS_AVX512_INTRINSICS
#endif

namespace strider::STRIDER_ISA_NAMESPACE {

inline constexpr int kLanes = 16;
inline constexpr int kRegisters = 32;

using F32 = float __attribute__((vector_size(64)));
using I32 = int32_t __attribute__((vector_size(64)));

STRIDER_INLINE __m512i Raw(I32 v) { return reinterpret_cast<__m512i>(v); }
STRIDER_INLINE I32 Lanes(__m512i v) { return reinterpret_cast<I32>(v); }

STRIDER_INLINE F32 Splat(float value) { return _mm512_set1_ps(value); }
STRIDER_INLINE I32 Splat(int32_t value) {
  return Lanes(_mm512_set1_epi32(value));
}
STRIDER_INLINE F32 MulAdd(F32 a, F32 b, F32 c) {
  return _mm512_fmadd_ps(a, b, c);
}
STRIDER_INLINE F32 Min(F32 a, F32 b) { return _mm512_min_ps(a, b); }
STRIDER_INLINE F32 Max(F32 a, F32 b) { return _mm512_max_ps(a, b); }
STRIDER_INLINE I32 RoundToInt(F32 v) { return Lanes(_mm512_cvtps_epi32(v)); }

STRIDER_INLINE F32 LoadFirst(const float* from, int64_t count) {
  return _mm512_maskz_loadu_ps((1U << count) - 1, from);
}

STRIDER_INLINE void StoreFirst(float* to, F32 v, int64_t count) {
  _mm512_mask_storeu_ps(to, (1U << count) - 1, v);
}

STRIDER_INLINE I32 LoadBytes(const uint8_t* from) {
  return Lanes(_mm512_cvtepu8_epi32(
      _mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}

STRIDER_INLINE I32 LoadBytePairs(const uint8_t* from) {
  return Lanes(_mm512_cvtepu8_epi16(
      _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))));
}

STRIDER_INLINE void StoreBytes(uint8_t* to, I32 v) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                   _mm512_cvtepi32_epi8(Raw(v)));
}

#ifndef STRIDER_SIMD_AVX512

#ifdef STRIDER_SIMD_AMX
inline constexpr Isa kIsa = Isa::kAmx;
#else
inline constexpr Isa kIsa = Isa::kAvx512Vnni;
#endif
inline constexpr QuadDot kQuadDot = QuadDot::kUnsigned;

STRIDER_INLINE I32 DotPairs(I32 sum, I32 x, I32 w) {
  return Lanes(_mm512_dpwssd_epi32(Raw(sum), Raw(x), Raw(w)));
}

STRIDER_INLINE I32 DotQuads(I32 sum, I32 x, I32 w) {
  return Lanes(_mm512_dpbusd_epi32(Raw(sum), Raw(x), Raw(w)));
}

#else

inline constexpr Isa kIsa = Isa::kAvx512;
inline constexpr QuadDot kQuadDot = QuadDot::kUnsignedSaturating;

STRIDER_INLINE I32 DotPairs(I32 sum, I32 x, I32 w) {
  return Lanes(_mm512_add_epi32(Raw(sum), _mm512_madd_epi16(Raw(x), Raw(w))));
}

STRIDER_INLINE I32 MultiplyBytePairs(I32 x, I32 w) {
  return Lanes(_mm512_maddubs_epi16(Raw(x), Raw(w)));
}

STRIDER_INLINE I32 DotQuads(I32 sum, I32 x, I32 w) {
  return DotPairs(sum, MultiplyBytePairs(x, w), Splat(0x00010001));
}

#endif

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_CORE_SIMD_AVX512_H_
