// The x86 intrinsics: the compiler's, or SIMDe's when a test emulates an
// instruction set that the processor lacks.

#ifndef STRIDER_CORE_SIMD_X86_INTRINSICS_H_
#define STRIDER_CORE_SIMD_X86_INTRINSICS_H_

#ifdef STRIDER_SIMD_EMULATED
#include "strider/core/simd/x86_emulation.h"
#else
// gcc 12 warns about its own _mm512_undefined_*().
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

#endif  // STRIDER_CORE_SIMD_X86_INTRINSICS_H_
