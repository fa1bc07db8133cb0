#include "strider/ops/cpu/gemm/amx_kernel.h"
#include "strider/quant/cpu/convert_bytes.h"
#include "strider/quant/cpu/kernels.h"
#include "strider/quant/cpu/requantize.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

struct ByteProducts {
  using Sum = I32;
  static constexpr TileDot kDot = TileDot::kUnsignedBySigned;
  static constexpr int kPlanes = 1;
  static constexpr AmxTerm kTerms[] = {{0, 0}};
};

constexpr internal::Int8AmxKernels kKernels = {
    WithAmxKernel({.suffix = "_i8",
                   .cycles_per_k_step = 1.3,
                   .element_bytes = 1,
                   .convert = ConvertBytes<uint8_t>},
                  AmxKernel<ByteProducts, Requantizer<1>>::Run)};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::Int8AmxKernels, kKernels);
