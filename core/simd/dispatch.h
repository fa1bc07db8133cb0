// Picks at run time among kernels that were compiled once per instruction set.
//
// A library declares a table of function pointers and constants:
//
//   struct SumKernels { float (*sum)(const float*, int64_t); };
//
// One source file, built by strider_simd_library (bazel/simd.bzl), fills it:
//
//   #include "strider/core/simd/simd.h"
//   namespace strider::STRIDER_ISA_NAMESPACE { ... kTable = {Sum}; }
//   STRIDER_EXPORT_KERNELS(SumKernels, kTable);
//
// and ordinary code calls KernelsFor<SumKernels>(context.isa()).sum(...).

#ifndef STRIDER_CORE_SIMD_DISPATCH_H_
#define STRIDER_CORE_SIMD_DISPATCH_H_

#include "strider/core/isa_enum.h"

namespace strider {

// Defined only by STRIDER_EXPORT_KERNELS.
template <typename Table, Isa kIsa>
const Table& CompiledKernels();

// For a table built without `dot_products`: a set that adds only those runs
// the kernels of the set that it extends. The processor must support `isa`.
template <typename Table>
const Table& KernelsFor(Isa isa) {
  switch (isa) {
#if defined(__x86_64__)
    case Isa::kAvx2:
    case Isa::kAvxVnni:
      return CompiledKernels<Table, Isa::kAvx2>();
    case Isa::kAvx512:
    case Isa::kAvx512Vnni:
    case Isa::kAmx:
      return CompiledKernels<Table, Isa::kAvx512>();
#elif defined(__aarch64__)
    case Isa::kNeon:
    case Isa::kNeonDot:
      return CompiledKernels<Table, Isa::kNeon>();
#endif
    default:
      return CompiledKernels<Table, Isa::kPortable>();
  }
}

// For a table built with `dot_products = True`.
template <typename Table>
const Table& DotProductKernelsFor(Isa isa) {
  switch (isa) {
#if defined(__x86_64__)
    case Isa::kAvxVnni:
      return CompiledKernels<Table, Isa::kAvxVnni>();
    case Isa::kAvx512Vnni:
    case Isa::kAmx:
      return CompiledKernels<Table, Isa::kAvx512Vnni>();
#elif defined(__aarch64__)
    case Isa::kNeonDot:
      return CompiledKernels<Table, Isa::kNeonDot>();
#endif
    default:
      return KernelsFor<Table>(isa);
  }
}

// For a table built by strider_amx_library. Null unless `isa` has the tiles.
template <typename Table>
const Table* AmxKernelsFor([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  if (isa == Isa::kAmx) return &CompiledKernels<Table, Isa::kAmx>();
#endif
  return nullptr;
}

}  // namespace strider

#endif  // STRIDER_CORE_SIMD_DISPATCH_H_
