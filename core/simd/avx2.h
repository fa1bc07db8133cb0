// The vector layer for AVX2 and AVX-VNNI. simd.h states the contract.

#ifndef STRIDER_CORE_SIMD_AVX2_H_
#define STRIDER_CORE_SIMD_AVX2_H_

#include <cstdint>

#include "strider/core/isa_enum.h"
#include "strider/core/simd/common.h"
#include "strider/core/simd/x86_intrinsics.h"

#ifdef STRIDER_SIMD_AVX_VNNI
#define STRIDER_ISA_NAMESPACE avx_vnni
#else
#define STRIDER_ISA_NAMESPACE avx2
#endif

namespace strider::STRIDER_ISA_NAMESPACE {

inline constexpr int kLanes = 8;
inline constexpr int kRegisters = 16;

using F32 = float __attribute__((vector_size(32)));
using I32 = int32_t __attribute__((vector_size(32)));

STRIDER_INLINE __m256i Raw(I32 v) { return reinterpret_cast<__m256i>(v); }
STRIDER_INLINE I32 Lanes(__m256i v) { return reinterpret_cast<I32>(v); }

STRIDER_INLINE F32 Splat(float value) { return _mm256_set1_ps(value); }
STRIDER_INLINE I32 Splat(int32_t value) {
  return Lanes(_mm256_set1_epi32(value));
}
STRIDER_INLINE F32 MulAdd(F32 a, F32 b, F32 c) {
  return _mm256_fmadd_ps(a, b, c);
}
STRIDER_INLINE F32 Min(F32 a, F32 b) { return _mm256_min_ps(a, b); }
STRIDER_INLINE F32 Max(F32 a, F32 b) { return _mm256_max_ps(a, b); }
STRIDER_INLINE I32 RoundToInt(F32 v) { return Lanes(_mm256_cvtps_epi32(v)); }

STRIDER_INLINE F32 LoadFirst(const float* from, int64_t count) {
  const I32 mask = I32{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<int32_t>(count);
  return _mm256_maskload_ps(from, Raw(mask));
}

// vmaskmovps to memory is microcoded on AMD, and slower than these branches.
STRIDER_INLINE void StoreFirst(float* to, F32 v, int64_t count) {
  if (count == kLanes) return _mm256_storeu_ps(to, v);
  __m128 rest = _mm256_castps256_ps128(v);
  if ((count & 4) != 0) {
    _mm_storeu_ps(to, rest);
    rest = _mm256_extractf128_ps(v, 1);
    to += 4;
  }
  if ((count & 2) != 0) {
    __builtin_memcpy(to, &rest, 2 * sizeof(float));
    rest = _mm_movehl_ps(rest, rest);
    to += 2;
  }
  if ((count & 1) != 0) _mm_store_ss(to, rest);
}

STRIDER_INLINE I32 LoadBytes(const uint8_t* from) {
  int64_t bytes = 0;
  __builtin_memcpy(&bytes, from, kLanes);
  return Lanes(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bytes)));
}

STRIDER_INLINE I32 LoadBytePairs(const uint8_t* from) {
  return Lanes(_mm256_cvtepu8_epi16(
      _mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}

STRIDER_INLINE void StoreBytes(uint8_t* to, I32 v) {
  const __m256i halves =
      _mm256_shuffle_epi8(Raw(v), _mm256_set1_epi32(0x0c080400));
  const int64_t bytes = _mm_cvtsi128_si64(_mm_unpacklo_epi32(
      _mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
  __builtin_memcpy(to, &bytes, kLanes);
}

#ifdef STRIDER_SIMD_AVX_VNNI

inline constexpr Isa kIsa = Isa::kAvxVnni;
inline constexpr QuadDot kQuadDot = QuadDot::kUnsigned;

STRIDER_INLINE I32 DotPairs(I32 sum, I32 x, I32 w) {
  return Lanes(_mm256_dpwssd_avx_epi32(Raw(sum), Raw(x), Raw(w)));
}

STRIDER_INLINE I32 DotQuads(I32 sum, I32 x, I32 w) {
  return Lanes(_mm256_dpbusd_avx_epi32(Raw(sum), Raw(x), Raw(w)));
}

#else

inline constexpr Isa kIsa = Isa::kAvx2;
inline constexpr QuadDot kQuadDot = QuadDot::kUnsignedSaturating;

// With the intrinsic, gcc adds into the product's register, and copies each sum
// back on every turn of a loop.
STRIDER_INLINE I32 DotPairs(I32 sum, I32 x, I32 w) {
  asm("vpaddd %1, %0, %0" : "+x"(sum) : "x"(_mm256_madd_epi16(Raw(x), Raw(w))));
  return sum;
}

STRIDER_INLINE I32 MultiplyBytePairs(I32 x, I32 w) {
  return Lanes(_mm256_maddubs_epi16(Raw(x), Raw(w)));
}

STRIDER_INLINE I32 DotQuads(I32 sum, I32 x, I32 w) {
  return DotPairs(sum, MultiplyBytePairs(x, w), Splat(0x00010001));
}

#endif

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_CORE_SIMD_AVX2_H_
