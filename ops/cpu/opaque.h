// For register tiles, which have no register to spare.

#ifndef STRIDER_OPS_CPU_OPAQUE_H_
#define STRIDER_OPS_CPU_OPAQUE_H_

#include "strider/core/simd/simd.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// Returns `pointer`, but keeps gcc from deriving it from another, which it does
// with a table of offsets or an addition inside the loop.
template <typename T>
STRIDER_INLINE T* Opaque(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_OPAQUE_H_
