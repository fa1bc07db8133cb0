// LoadBytes and StoreBytes for the end of a row, where under a vector is left.

#ifndef STRIDER_QUANT_CPU_PARTIAL_BYTES_H_
#define STRIDER_QUANT_CPU_PARTIAL_BYTES_H_

#include "strider/core/simd/simd.h"

namespace strider::STRIDER_ISA_NAMESPACE {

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

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_QUANT_CPU_PARTIAL_BYTES_H_
