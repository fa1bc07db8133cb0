// What the headers of the instruction sets share.

#ifndef STRIDER_CORE_SIMD_COMMON_H_
#define STRIDER_CORE_SIMD_COMMON_H_

// Vectors stay in registers only if everything that touches them is inlined,
// and arrays of them only if every loop over them is unrolled.
// Instrumented as well, a kernel would compile for minutes.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define STRIDER_INLINE inline
#define STRIDER_INLINE_LAMBDA
#define STRIDER_UNROLL
#else
#define STRIDER_INLINE inline __attribute__((always_inline))
#define STRIDER_INLINE_LAMBDA __attribute__((always_inline))
#define STRIDER_UNROLL _Pragma("GCC unroll 32")
#endif
#define STRIDER_NO_UNROLL _Pragma("GCC unroll 1")

namespace strider {

// What an instruction set's DotQuads does with the four bytes of `x`.
enum class QuadDot {
  kUnsigned,
  kSigned,
  // Unsigned, and each pair of neighbouring products saturates to int16.
  kUnsignedSaturating,
  // DotQuads is only declared, as nothing would beat widening for DotPairs.
  kAbsent,
};

}  // namespace strider

#endif  // STRIDER_CORE_SIMD_COMMON_H_
