// The epilogue (see ops/cpu/gemm/tile_store.h) of every int8 convolution: from
// exact sums to bytes, or to floats for a reader that is not quantized. Each
// float operation here is specified, with its order; regrouping or fusing any
// would change results at near ties.

#ifndef STRIDER_QUANT_CPU_REQUANTIZE_H_
#define STRIDER_QUANT_CPU_REQUANTIZE_H_

#include "strider/core/simd/partial_bytes.h"
#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm/tile_store.h"
#include "strider/quant/cpu/byte_rounder.h"
#include "strider/quant/cpu/divider.h"

namespace strider::STRIDER_ISA_NAMESPACE {

STRIDER_INLINE void StoreFloats(F32 x, const Place& at, const Destination& to) {
  if (!at.inside) [[unlikely]]
    return;
  auto* output = at.In<float>(to.output);
  at.lanes == kLanes ? Store(output, x) : StoreFirst(output, x, at.lanes);
}

// Out of line, so that it does not swell every kernel.
__attribute__((noinline)) inline void AddAndStoreFloats(
    const EpilogueArgs& args, F32* x, const Place* places, int count,
    const Destination to) {
  for (int i = 0; i < count; ++i) {
    const Place& at = places[i];
    if (!at.inside) continue;
    const auto* from = at.In<const float>(to.residual);
    x[i] += at.lanes == kLanes ? Load(from) : LoadFirst(from, at.lanes);
  }
  if (const auto& function = args.after_residual; function.apply != nullptr) {
    auto* values = reinterpret_cast<float*>(x);
    function.apply(function, values, values, int64_t{count} * kLanes);
  }
  const F32 least = Splat(args.clamp.min);
  for (int i = 0; i < count; ++i) StoreFloats(Max(least, x[i]), places[i], to);
}

// If kCentered, the operands have had their zero point taken off.
template <int kVectors, bool kCentered>
class BasicRequantizer {
 public:
  static constexpr int64_t kElementBytes = 1;
  static STRIDER_INLINE int64_t ElementBytes(const EpilogueArgs& args) {
    return args.sums.float_output ? sizeof(float) : 1;
  }

  BasicRequantizer() = default;

  // A few divisions for each call spare the operator any per-run array.
  STRIDER_INLINE BasicRequantizer(const EpilogueArgs& args,
                                  int64_t first_channel, bool has_residual,
                                  int64_t vector_step = kLanes)
      : rounder_(args.bytes.zero_point, args.bytes.min, args.bytes.max),
        args_(&args),
        divider_(args.bytes.scale),
        factors_(args.bytes.factors != nullptr
                     ? args.bytes.factors + first_channel
                     : nullptr),
        vector_step_(vector_step),
        in_reals_(has_residual || args.before_residual.apply != nullptr ||
                  factors_ != nullptr || args.sums.float_output) {
    const EpilogueArgs::Sums& sums = args.sums;
    for (int64_t v = 0; v < kVectors; ++v) {
      const int64_t channel = first_channel + v * vector_step;
      const F32 scale = sums.input_scale * Load(sums.weight_scales + channel);
      const F32 bias = Load(args.bias + channel);
      excess_[v] = sums.input_zero_point * Load(sums.weight_sums + channel);
      bias_[v] = in_reals_ ? bias : bias / scale;
      scale_[v] = in_reals_ ? scale : scale / args.bytes.scale;
    }
  }

  // Each stage runs on all the vectors before the next. One vector after
  // another would be a chain so long that the processor could overlap only a
  // few.
  template <int kCount, typename SumAt, typename PlaceAt>
  STRIDER_INLINE void Finish(SumAt sum, PlaceAt place,
                             const Destination to) const {
    F32 x[kCount];
    const auto stage = [&](auto value) STRIDER_INLINE_LAMBDA {
      STRIDER_UNROLL
      for (int i = 0; i < kCount; ++i) x[i] = InRegister(value(i, place(i)));
    };
    stage([&](int i, Place at) STRIDER_INLINE_LAMBDA {
      return ToFloat(kCentered ? sum(i) : sum(i) - excess_[at.vector]);
    });
    if (in_reals_) {
      stage([&](int i, Place at) STRIDER_INLINE_LAMBDA {
        return x[i] * scale_[at.vector] + bias_[at.vector];
      });
      ApplyFunction(args_->before_residual, x);
      if (args_->sums.float_output) return FinishFloats(x, place, to);
      if (to.residual != nullptr) {
        const EpilogueArgs::Bytes bytes = args_->bytes;
        stage([&](int i, Place at) STRIDER_INLINE_LAMBDA {
          return at.inside
                     ? x[i] + Residual(bytes,
                                       at.In<const std::byte>(to.residual),
                                       at.lanes)
                     : x[i];
        });
        ApplyFunction(args_->after_residual, x);
      }
      if (factors_ != nullptr) {
        stage([&](int i, Place at) STRIDER_INLINE_LAMBDA {
          return x[i] * Load(factors_ + at.vector * vector_step_);
        });
      } else {
        divider_.Divide(x);
      }
    } else {
      stage([&](int i, Place at) { return x[i] + bias_[at.vector]; });
      stage([&](int i, Place at) { return x[i] * scale_[at.vector]; });
    }
    // The operator's checks of the scales rule out NaN, and no function is
    // fused that makes one.
    rounder_.Round(x, [&](int i, auto bytes) STRIDER_INLINE_LAMBDA {
      const Place at = place(i);
      if (!at.inside) [[unlikely]]
        return;
      auto* output = at.In<std::byte>(to.output);
      at.lanes == kLanes ? Store(output, bytes)
                         : StoreFewBytes(output, bytes, at.lanes);
    });
  }

 private:
  template <int kCount, typename PlaceAt>
  STRIDER_INLINE void FinishFloats(const F32 (&x)[kCount], PlaceAt place,
                                   const Destination to) const {
    if (to.residual == nullptr) [[likely]] {
      const F32 least = Splat(args_->clamp.min);
      STRIDER_UNROLL
      for (int i = 0; i < kCount; ++i)
        StoreFloats(Max(least, x[i]), place(i), to);
      return;
    }
    F32 spilled[kCount];
    Place places[kCount];
    STRIDER_UNROLL
    for (int i = 0; i < kCount; ++i) {
      spilled[i] = x[i];
      places[i] = place(i);
    }
    AddAndStoreFloats(*args_, spilled, places, kCount, to);
  }

  static STRIDER_INLINE F32 Residual(const EpilogueArgs::Bytes& coding,
                                     const std::byte* from, int64_t lanes) {
    const I32 bytes = lanes == kLanes
                          ? LoadBytes(reinterpret_cast<const uint8_t*>(from))
                          : LoadFirstBytes(from, lanes);
    return coding.residual_scale *
           ToFloat((bytes ^ int32_t{coding.residual_flip}) -
                   int32_t{coding.residual_zero_point});
  }

  ByteRounder rounder_;
  I32 excess_[kVectors];
  F32 bias_[kVectors];
  F32 scale_[kVectors];
  const EpilogueArgs* args_;
  Divider divider_;
  const float* factors_;
  int64_t vector_step_;
  bool in_reals_;  // Otherwise sums are scaled straight to the output's steps.
};

template <int kVectors>
using Requantizer = BasicRequantizer<kVectors, false>;
template <int kVectors>
using CenteredRequantizer = BasicRequantizer<kVectors, true>;

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_QUANT_CPU_REQUANTIZE_H_
