#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm/dot_tile.h"
#include "strider/ops/cpu/gemm/microkernel.h"
#include "strider/quant/cpu/convert_bytes.h"
#include "strider/quant/cpu/dequantize.h"
#include "strider/quant/cpu/int8_math.h"
#include "strider/quant/cpu/integer_slider.h"
#include "strider/quant/cpu/kernels.h"
#include "strider/quant/cpu/requantize.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

uint8_t MaxByte(const uint8_t* bytes, int64_t count, uint8_t flip) {
  uint8_t max = 0;
  for (int64_t i = 0; i < count; ++i) {
    const uint8_t byte = bytes[i] ^ flip;
    max = byte > max ? byte : max;
  }
  return max;
}

// A template, so that no kernel is compiled that the set has no use for.
template <QuadDot kDot, typename Quads, typename DoubledQuads>
constexpr internal::Int8Kernels MakeKernels() {
  constexpr internal::Converter kToBytes = ConvertBytes<uint8_t>;
  internal::Int8Kernels kernels = {
      .quad_dot = kDot,
      .pairs =
          MakeGemmKernels<PairMath, CenteredRequantizer>(ConvertBytes<int16_t>),
      .lanewise_pairs = MakeLanewiseKernels<PairMath>(),
      .linear = MakeMatMulKernels<AnyQuadMath, Dequantizer, /*kRowLimit=*/1>(),
      .max_byte = MaxByte};
  if constexpr (kDot != QuadDot::kAbsent)
    kernels.quads = MakeGemmKernels<Quads, Requantizer>(kToBytes);
  if constexpr (kDot == QuadDot::kUnsignedSaturating) {
    kernels.doubled_quads =
        MakeGemmKernels<DoubledQuads, Requantizer>(kToBytes);
  } else if constexpr (kDot != QuadDot::kAbsent) {
    kernels.lanewise_quads = MakeLanewiseKernels<Quads>();
  }
  kernels.dots = MakeDotKernels<AnyQuadMath, Requantizer>(kToBytes);
  return kernels;
}

constexpr internal::Int8Kernels kKernels =
    MakeKernels<kQuadDot, QuadMath, DoubledQuadMath>();

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::Int8Kernels, kKernels);
