#include "strider/ops/cpu/float_kernels.h"

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/direct/diagonal_tile.h"
#include "strider/ops/cpu/direct/float_slider.h"
#include "strider/ops/cpu/direct/spread.h"
#include "strider/ops/cpu/gemm/dot_tile.h"
#include "strider/ops/cpu/gemm/float_epilogue.h"
#include "strider/ops/cpu/gemm/float_math.h"
#include "strider/ops/cpu/gemm/microkernel.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

// Rows are often only a few vectors long: too short to be worth a memcpy call,
// or for the hardware to prefetch.
void CopyFloats(const internal::ConvertArgs& given) {
  constexpr int kRowsAhead = 4;
  const internal::ConvertArgs args = given;
  for (int64_t row = 0; row < args.rows; ++row) {
    const auto* from =
        reinterpret_cast<const float*>(args.from + row * args.from_step);
    auto* to = reinterpret_cast<float*>(args.to + row * args.to_step);
    const std::byte* ahead = args.from + (row + kRowsAhead) * args.from_step;
    int64_t i = 0;
    for (; i + kLanes <= args.count; i += kLanes) {
      __builtin_prefetch(ahead + i * sizeof(float));
      Store(to + i, InRegister(Load(from + i)));
    }
    if (i < args.padded_count) {
      StoreFirst(to + i, LoadFirst(from + i, args.count - i),
                 Min(kLanes, args.padded_count - i));
    }
    for (i += kLanes; i < args.padded_count; i += kLanes) Store(to + i, F32{});
  }
}

constexpr internal::FloatKernels kKernels = {
    .gemm = MakeGemmKernels<FloatMath, FloatEpilogue>(CopyFloats),
    .dots = MakeDotKernels<FloatMath, FloatEpilogue>(CopyFloats),
    .matmul = MakeMatMulKernels<FloatMath, FloatEpilogue>(),
    .lanewise = {.isa = kIsa,
                 .suffix = "",
                 .lanes = kLanes,
                 .copy = CopyFloats,
                 .spread = Spread<float>,
                 .sliding = MakeSlidingKernels<FloatSlider>(),
                 .by_log2_group = {nullptr, DiagonalKernel<2>(),
                                   DiagonalKernel<4>(), DiagonalKernel<8>()}},
};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::FloatKernels, kKernels);
