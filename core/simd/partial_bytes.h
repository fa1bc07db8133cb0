// LoadBytes and StoreBytes for the end of a row, where under a vector is left.

#ifndef STRIDER_CORE_SIMD_PARTIAL_BYTES_H_
#define STRIDER_CORE_SIMD_PARTIAL_BYTES_H_

#include "strider/core/simd/simd.h"

namespace strider::STRIDER_ISA_NAMESPACE {

#ifdef STRIDER_HAS_AVX512_INTRINSICS

// The first `count` of kLanes bytes.
STRIDER_INLINE void StoreFewBytes(void* to, __m128i bytes, int64_t count) {
  _mm_mask_storeu_epi8(to, (1U << count) - 1, bytes);
}

STRIDER_INLINE I32 LoadFirstBytes(const void* from, int64_t count) {
  return Lanes(
      _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8((1U << count) - 1, from)));
}

STRIDER_INLINE void StoreFirstBytes(void* to, I32 v, int64_t count) {
  _mm512_mask_cvtepi32_storeu_epi8(to, (1U << count) - 1, Raw(v));
}

#else

// At most kLanes bytes, in fixed-size moves: a call to memcpy costs more.
STRIDER_INLINE void CopyFewBytes(void* destination, const void* source,
                                 int64_t count) {
  auto* to = static_cast<uint8_t*>(destination);
  const auto* from = static_cast<const uint8_t*>(source);
  STRIDER_UNROLL
  for (int size = kLanes; size > 0; size /= 2) {
    if ((count & size) == 0) continue;
    __builtin_memcpy(to, from, size);
    to += size;
    from += size;
  }
}

template <typename Bytes>
STRIDER_INLINE void StoreFewBytes(void* to, Bytes bytes, int64_t count) {
  CopyFewBytes(to, &bytes, count);
}

STRIDER_INLINE I32 LoadFirstBytes(const void* from, int64_t count) {
  uint8_t bytes[2 * kLanes] = {};
  CopyFewBytes(bytes, from, count);
  return LoadBytes(bytes);
}

STRIDER_INLINE void StoreFirstBytes(void* to, I32 v, int64_t count) {
  uint8_t bytes[2 * kLanes] = {};
  StoreBytes(bytes, v);
  CopyFewBytes(to, bytes, count);
}

#endif

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_CORE_SIMD_PARTIAL_BYTES_H_
