// LoadBytes and StoreBytes for the end of a row, where under a vector is left.

#ifndef STRIDER_QUANT_CPU_PARTIAL_BYTES_H_
#define STRIDER_QUANT_CPU_PARTIAL_BYTES_H_

#include "strider/core/simd/simd.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// At most kLanes bytes, in fixed-size moves: a call to memcpy costs more.
STRIDER_INLINE void CopyFewBytes(uint8_t* to, const uint8_t* from,
                                 int64_t count) {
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
  CopyFewBytes(bytes, static_cast<const uint8_t*>(from), count);
  return LoadBytes(bytes);
}

STRIDER_INLINE void StoreFirstBytes(void* to, I32 v, int64_t count) {
  uint8_t bytes[2 * kLanes] = {};
  StoreBytes(bytes, v);
  CopyFewBytes(static_cast<uint8_t*>(to), bytes, count);
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_QUANT_CPU_PARTIAL_BYTES_H_
