#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/fast_conv/tile_transforms.h"
#include "strider/ops/cpu/gemm/float_epilogue.h"
#include "strider/ops/cpu/gemm/float_math.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

template <int kScheme>
constexpr bool kStrassen = kSchemes[kScheme].parts() > 1;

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
    const auto x = LoadAs<F32>(input + (args.shift + vector * kVectorBytes));
    if constexpr (!kStrassen<kScheme>) return x * args.scale;
    return x * Load(args.scales + part * args.part_channels + vector * kLanes);
  }

  template <int kScheme>
  static STRIDER_INLINE ScaledSums Unscale(const OutputTransformArgs& args,
                                           F32 sums, int64_t channel) {
    if constexpr (!kStrassen<kScheme>) return {sums, Splat(args.scale)};
    return {sums, Load(args.scales + channel)};
  }
};

constexpr internal::FloatFastConvKernels kKernels = {
    MakeFastConvKernels<Floats>()};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::FloatFastConvKernels, kKernels);
