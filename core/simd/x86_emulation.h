// The AVX-512 and VNNI intrinsics that the vector layer uses, on an AVX2
// processor: for tests only. SIMDe supplies most of them. The stand-ins below
// follow Intel's pseudocode for those that SIMDe 0.7.4 lacks or computes with
// signed overflow.

#ifndef STRIDER_CORE_SIMD_X86_EMULATION_H_
#define STRIDER_CORE_SIMD_X86_EMULATION_H_

#include <immintrin.h>

#include <cstdint>

#include "strider/core/simd/common.h"

#define SIMDE_ENABLE_NATIVE_ALIASES
#include "simde/x86/avx512/add.h"
#include "simde/x86/avx512/fmadd.h"
#include "simde/x86/avx512/maddubs.h"
#include "simde/x86/avx512/max.h"
#include "simde/x86/avx512/min.h"
#include "simde/x86/avx512/set1.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define _mm256_dpbusd_avx_epi32 ::strider::emulated::DotQuads
#define _mm256_dpwssd_avx_epi32 ::strider::emulated::DotPairs
#undef _mm512_add_epi32
#define _mm512_add_epi32 ::strider::emulated::Add
#define _mm512_cvtepi32_epi8 ::strider::emulated::NarrowToBytes
#define _mm512_cvtepu8_epi16 ::strider::emulated::WidenBytesToInt16
#define _mm512_cvtepu8_epi32 ::strider::emulated::WidenBytes
#define _mm512_cvtps_epi32 ::strider::emulated::RoundToInt
#define _mm512_dpbusd_epi32 ::strider::emulated::DotQuads
#define _mm512_dpwssd_epi32 ::strider::emulated::DotPairs
#define _mm512_madd_epi16 ::strider::emulated::MultiplyPairs
#define _mm512_mask_storeu_ps ::strider::emulated::MaskedStore
#define _mm512_maskz_loadu_ps ::strider::emulated::MaskedLoad
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace strider::emulated {

using U8x16 = uint8_t __attribute__((vector_size(16)));
using U32x16 = uint32_t __attribute__((vector_size(64)));

template <typename Vector>
STRIDER_INLINE __m256i Half(Vector v, int half) {
  __m256i result;
  __builtin_memcpy(&result, reinterpret_cast<const char*>(&v) + 32 * half, 32);
  return result;
}

STRIDER_INLINE __m512i Join(__m256i low, __m256i high) {
  return __m512i{low[0],  low[1],  low[2],  low[3],
                 high[0], high[1], high[2], high[3]};
}

STRIDER_INLINE __m512i Add(__m512i a, __m512i b) {
  return reinterpret_cast<__m512i>(reinterpret_cast<U32x16>(a) +
                                   reinterpret_cast<U32x16>(b));
}

STRIDER_INLINE __m512i MultiplyPairs(__m512i a, __m512i b) {
  return Join(_mm256_madd_epi16(Half(a, 0), Half(b, 0)),
              _mm256_madd_epi16(Half(a, 1), Half(b, 1)));
}

STRIDER_INLINE __m256i DotPairs(__m256i sum, __m256i x, __m256i w) {
  return _mm256_add_epi32(sum, _mm256_madd_epi16(x, w));
}

STRIDER_INLINE __m512i DotPairs(__m512i sum, __m512i x, __m512i w) {
  return Add(sum, MultiplyPairs(x, w));
}

// Widens the even and the odd bytes to int16, where nothing saturates.
STRIDER_INLINE __m256i DotQuads(__m256i sum, __m256i x, __m256i w) {
  sum = DotPairs(sum, _mm256_srli_epi16(_mm256_slli_epi16(x, 8), 8),
                 _mm256_srai_epi16(_mm256_slli_epi16(w, 8), 8));
  return DotPairs(sum, _mm256_srli_epi16(x, 8), _mm256_srai_epi16(w, 8));
}

STRIDER_INLINE __m512i DotQuads(__m512i sum, __m512i x, __m512i w) {
  return Join(DotQuads(Half(sum, 0), Half(x, 0), Half(w, 0)),
              DotQuads(Half(sum, 1), Half(x, 1), Half(w, 1)));
}

STRIDER_INLINE __m512i RoundToInt(__m512 v) {
  return Join(_mm256_cvtps_epi32(_mm256_castsi256_ps(Half(v, 0))),
              _mm256_cvtps_epi32(_mm256_castsi256_ps(Half(v, 1))));
}

STRIDER_INLINE __m512i WidenBytes(__m128i bytes) {
  return reinterpret_cast<__m512i>(
      __builtin_convertvector(reinterpret_cast<U8x16>(bytes), U32x16));
}

STRIDER_INLINE __m512i WidenBytesToInt16(__m256i bytes) {
  return Join(_mm256_cvtepu8_epi16(_mm256_castsi256_si128(bytes)),
              _mm256_cvtepu8_epi16(_mm256_extracti128_si256(bytes, 1)));
}

STRIDER_INLINE __m128i NarrowToBytes(__m512i v) {
  return reinterpret_cast<__m128i>(
      __builtin_convertvector(reinterpret_cast<U32x16>(v), U8x16));
}

// Like the instructions, these two touch no memory that is masked off.
STRIDER_INLINE __m512 MaskedLoad(uint16_t mask, const float* from) {
  __m512 v = {};
  for (int i = 0; i < 16; ++i) {
    if ((mask >> i & 1) != 0) v[i] = from[i];
  }
  return v;
}

STRIDER_INLINE void MaskedStore(float* to, uint16_t mask, __m512 v) {
  for (int i = 0; i < 16; ++i) {
    if ((mask >> i & 1) != 0) to[i] = v[i];
  }
}

}  // namespace strider::emulated

#endif  // STRIDER_CORE_SIMD_X86_EMULATION_H_
