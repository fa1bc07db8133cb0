// The instruction sets that Strider has kernels for. Apart from isa.h, so that
// kernel sources can name them without including any inline code.

#ifndef STRIDER_CORE_ISA_ENUM_H_
#define STRIDER_CORE_ISA_ENUM_H_

namespace strider {

enum class Isa {
  kPortable,    // Any processor.
  kAvx2,        // With FMA.
  kAvxVnni,     // AVX2 with int8 dot products.
  kAvx512,      // F, BW, DQ and VL.
  kAvx512Vnni,  // AVX-512 with int8 dot products.
  kNeon,
  kNeonDot,  // NEON with int8 dot products.
  kAmx,      // AVX-512 with VNNI, and Intel's tiles of int8 and bfloat16.
};

}  // namespace strider

#endif  // STRIDER_CORE_ISA_ENUM_H_
