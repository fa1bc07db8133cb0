#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/fast_conv/tile_transforms.h"
#include "strider/ops/cpu/gemm/float_epilogue.h"
#include "strider/ops/cpu/gemm/float_math.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

template <int kScheme>
constexpr bool kScaled = kSchemes[kScheme].parts() > 1;

struct Floats {
  static constexpr bool kInteger = false;
  using Math = FloatMath;
  using Input = F32;
  using Sum = F32;
  template <int kVectors>
  using Epilogue = FloatEpilogue<kVectors>;

  template <int kScheme>
  static STRIDER_INLINE F32 Read(const InputTransformArgs& args,
                                 const std::byte* input, int64_t vector,
                                 int part) {
    const F32 x =
        InRegister(LoadAs<F32>(input + (args.shift + vector * kVectorBytes)));
    if constexpr (!kScaled<kScheme>) return x;
    return x * Load(args.scales + part * args.part_channels + vector * kLanes);
  }

  template <int kScheme>
  static STRIDER_INLINE auto Unscale(const OutputTransformArgs& args, F32 sums,
                                     int64_t channel) {
    if constexpr (kScaled<kScheme>) {
      return ScaledSums{sums, Load(args.scales + channel)};
    } else {
      return sums;
    }
  }
};

constexpr internal::FloatFastConvKernels kKernels = {
    MakeFastConvKernels<Floats>()};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::FloatFastConvKernels, kKernels);
