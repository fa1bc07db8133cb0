#include "strider/ops/cpu/float_kernels.h"

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm_tile.h"
#include "strider/ops/cpu/lanewise_tile.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

struct FloatMath {
  using Word = float;
  using Vector = F32;
  static constexpr int kSpareRegisters = kIsa == Isa::kPortable ? 1 : 0;

  static STRIDER_INLINE F32 Accumulate(F32 sum, F32 x, F32 w) {
    return MulAdd(x, w, sum);
  }
};

template <int kVectors>
class FloatEpilogue {
 public:
  static constexpr int64_t kElementBytes = sizeof(float);

  explicit FloatEpilogue(const KernelArgs& args) {
    const auto& given =
        *static_cast<const internal::FloatEpilogueArgs*>(args.epilogue);
    for (int64_t v = 0; v < kVectors; ++v) {
      bias_[v] = Load(given.bias + args.first_channel + v * kLanes);
    }
    min_ = Splat(given.min);
    max_ = Splat(given.max);
  }

  template <bool kResidual>
  STRIDER_INLINE void Finish(int vector, F32 sums, const std::byte* residual,
                             std::byte* output) const {
    sums += bias_[vector];
    if constexpr (kResidual) sums += LoadAs<F32>(residual);
    Store(output, Clamp(sums, min_, max_));
  }

  STRIDER_INLINE void FinishFirst(int vector, F32 sums,
                                  const std::byte* residual, std::byte* output,
                                  int64_t count) const {
    sums += bias_[vector];
    if (residual != nullptr) {
      sums += LoadFirst(reinterpret_cast<const float*>(residual), count);
    }
    StoreFirst(reinterpret_cast<float*>(output), Clamp(sums, min_, max_),
               count);
  }

 private:
  F32 bias_[kVectors];
  F32 min_;
  F32 max_;
};

// Rows are often only a few vectors long, too short to be worth a memcpy call.
void CopyFloats(const internal::ConvertArgs& given) {
  const internal::ConvertArgs args = given;
  for (int64_t row = 0; row < args.rows; ++row) {
    const auto* from =
        reinterpret_cast<const float*>(args.from + row * args.from_step);
    auto* to = reinterpret_cast<float*>(args.to + row * args.to_step);
    int64_t i = 0;
    for (; i + kLanes <= args.count; i += kLanes) {
      Store(to + i, InRegister(Load(from + i)));
    }
    if (const int64_t rest = args.count - i; rest != 0) {
      StoreFirst(to + i, LoadFirst(from + i, rest), rest);
    }
  }
}

constexpr internal::FloatKernels kKernels = {
    .isa = kIsa,
    .gemm = MakeGemmKernels<FloatMath, FloatEpilogue>(),
    .lanewise = MakeLanewiseKernels<FloatEpilogue>(),
    .copy = CopyFloats,
};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::FloatKernels, kKernels);
