#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/float_kernels.h"
#include "strider/ops/cpu/gemm/block_scaler.h"
#include "strider/ops/cpu/gemm/scaled_tile.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

struct WholeInt16s {
  static STRIDER_INLINE void Write(const internal::ConvertArgs& args,
                                   std::byte* row, int64_t index, I32 a,
                                   I32 b) {
    const auto pairs = reinterpret_cast<F32>(JoinHalves<0>(a, b));
    auto* to = reinterpret_cast<float*>(row) + index / 2;
    const int64_t lanes = (args.padded_count - index) / 2;
    lanes >= kLanes ? Store(to, pairs) : StoreFirst(to, pairs, lanes);
  }
};

constexpr internal::GemmKernels MakeScaledKernels() {
  internal::GemmKernels kernels = MakeRegisterKernels<PairMath, ScaledTile>(
      BlockScaler<WholeInt16s>::Convert);
  kernels.scaled = true;
  kernels.convert_cycles = 3;
  // These take two of the instructions that would multiply floats.
  if (kIsa == Isa::kAvx512 || kIsa == Isa::kNeon || kIsa == Isa::kNeonDot)
    kernels.cycles_per_k_step = 1.06;
  return kernels;
}

constexpr internal::Int16Kernels kKernels = {MakeScaledKernels()};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::Int16Kernels, kKernels);
