// The epilogue (see tile_store.h) of every product with a float output.

#ifndef STRIDER_OPS_CPU_GEMM_FLOAT_EPILOGUE_H_
#define STRIDER_OPS_CPU_GEMM_FLOAT_EPILOGUE_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm/tile_store.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// Sums that are still to be scaled, which rounds together with the bias.
struct ScaledSums {
  F32 sums;
  F32 scales;
};

template <int kVectors>
class FloatEpilogue {
 public:
  static constexpr int64_t kElementBytes = sizeof(float);
  static STRIDER_INLINE int64_t ElementBytes(const EpilogueArgs& /*args*/) {
    return kElementBytes;
  }

  FloatEpilogue() = default;
  STRIDER_INLINE FloatEpilogue(const EpilogueArgs& args, int64_t first_channel,
                               bool /*has_residual*/,
                               int64_t vector_step = kLanes)
      : args_(&args),
        bias_(args.bias != nullptr ? args.bias + first_channel : kNoBias),
        bias_step_(args.bias != nullptr ? vector_step : 0) {}

  template <int kCount, typename SumAt, typename PlaceAt>
  STRIDER_INLINE void Finish(SumAt sum, PlaceAt place,
                             const Destination to) const {
    F32 x[kCount];
    const auto stage = [&](auto apply) STRIDER_INLINE_LAMBDA {
      STRIDER_UNROLL
      for (int i = 0; i < kCount; ++i) apply(i, place(i));
    };
    stage([&](int i, Place at) STRIDER_INLINE_LAMBDA {
      x[i] = AddBias(sum(i), Load(bias_ + at.vector * bias_step_));
    });
    ApplyFunction(args_->before_residual, x);
    if (to.residual != nullptr) {
      stage([&](int i, Place at) STRIDER_INLINE_LAMBDA {
        if (!at.inside) [[unlikely]]
          return;
        const auto* from = at.In<const float>(to.residual);
        x[i] += at.lanes == kLanes ? Load(from) : LoadFirst(from, at.lanes);
      });
      ApplyFunction(args_->after_residual, x);
    }
    // Min and Max compete with the multiplications, so they run only if needed.
    const EpilogueArgs::Clamp& clamp = args_->clamp;
    if (clamp.has_min)
      stage([&](int i, Place) { x[i] = Max(Splat(clamp.min), x[i]); });
    if (clamp.has_max)
      stage([&](int i, Place) { x[i] = Min(Splat(clamp.max), x[i]); });
    stage([&](int i, Place at) STRIDER_INLINE_LAMBDA {
      if (!at.inside) [[unlikely]]
        return;
      auto* output = at.In<float>(to.output);
      at.lanes == kLanes ? Store(output, x[i])
                         : StoreFirst(output, x[i], at.lanes);
    });
  }

 private:
  static constexpr float kNoBias[kLanes] = {};

  static STRIDER_INLINE F32 AddBias(F32 sums, F32 bias) { return sums + bias; }
  static STRIDER_INLINE F32 AddBias(ScaledSums x, F32 bias) {
    return MulAdd(x.sums, x.scales, bias);
  }

  const EpilogueArgs* args_;
  const float* bias_;
  int64_t bias_step_;
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_FLOAT_EPILOGUE_H_
