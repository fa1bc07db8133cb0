// The epilogue (see ops/cpu/gemm/tile_store.h) of every product with an 8-bit
// output: from exact sums to bytes. Each float operation here is specified,
// with its order; regrouping or fusing any would change results at near ties.

#ifndef STRIDER_QUANT_CPU_REQUANTIZE_H_
#define STRIDER_QUANT_CPU_REQUANTIZE_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm/tile_store.h"
#include "strider/quant/cpu/byte_rounder.h"
#include "strider/quant/cpu/partial_bytes.h"

namespace strider::STRIDER_ISA_NAMESPACE {

template <int kVectors>
class Requantizer {
 public:
  static constexpr int64_t kElementBytes = 1;

  // A few divisions for each call spare the operator any per-run array.
  STRIDER_INLINE Requantizer(const EpilogueArgs& args, int64_t first_channel,
                             bool has_residual, int64_t vector_step = kLanes)
      : rounder_(args.bytes.zero_point, args.bytes.min, args.bytes.max) {
    const EpilogueArgs::Sums& sums = args.sums;
    output_scale_ = Splat(args.bytes.scale);
    residual_scale_ = Splat(args.bytes.residual_scale);
    residual_flip_ = Splat(int32_t{args.bytes.residual_flip});
    residual_zero_point_ = Splat(int32_t{args.bytes.residual_zero_point});
    for (int64_t v = 0; v < kVectors; ++v) {
      const int64_t channel = first_channel + v * vector_step;
      const F32 scale = sums.input_scale * Load(sums.weight_scales + channel);
      const F32 bias = Load(args.bias + channel);
      excess_[v] = sums.input_zero_point * Load(sums.weight_sums + channel);
      bias_[v] = has_residual ? bias : bias / scale;
      scale_[v] = has_residual ? scale : scale / output_scale_;
    }
  }

  // Each stage runs on all the vectors before the next. One vector after
  // another would be a chain so long that the processor could overlap only a
  // few.
  template <int kCount, typename SumAt, typename PlaceAt>
  STRIDER_INLINE void Finish(SumAt sum, PlaceAt place, const Destination to,
                             int64_t lanes = kLanes) const {
    F32 x[kCount];
    const auto stage = [&](auto value) STRIDER_INLINE_LAMBDA {
      STRIDER_UNROLL
      for (int i = 0; i < kCount; ++i) x[i] = InRegister(value(i, place(i)));
    };
    stage([&](int i, Place at)
              STRIDER_INLINE_LAMBDA { return Exact(at.vector, sum(i)); });
    if (to.residual != nullptr) {
      stage([&](int i, Place at) STRIDER_INLINE_LAMBDA {
        return x[i] * scale_[at.vector] + bias_[at.vector];
      });
      stage([&](int i, Place at) STRIDER_INLINE_LAMBDA {
        return at.inside ? x[i] + Residual(to.residual + at.offset, lanes)
                         : x[i];
      });
      stage([&](int i, Place) { return x[i] / output_scale_; });
    } else {
      stage([&](int i, Place at) { return x[i] + bias_[at.vector]; });
      stage([&](int i, Place at) { return x[i] * scale_[at.vector]; });
    }
    // The operator's checks of the scales rule out NaN.
    rounder_.Round(x, [&](int i, auto bytes) STRIDER_INLINE_LAMBDA {
      const Place at = place(i);
      if (!at.inside) [[unlikely]]
        return;
      lanes == kLanes ? Store(to.output + at.offset, bytes)
                      : CopyFewBytes(to.output + at.offset, &bytes, lanes);
    });
  }

 private:
  STRIDER_INLINE F32 Residual(const std::byte* from, int64_t lanes) const {
    const I32 bytes = lanes == kLanes
                          ? LoadBytes(reinterpret_cast<const uint8_t*>(from))
                          : LoadFirstBytes(from, lanes);
    return residual_scale_ *
           ToFloat((bytes ^ residual_flip_) - residual_zero_point_);
  }

  STRIDER_INLINE F32 Exact(int vector, I32 sums) const {
    return ToFloat(sums - excess_[vector]);
  }
  // Operands that are floats have had their zero point taken off.
  STRIDER_INLINE F32 Exact(int /*vector*/, F32 sums) const { return sums; }

  ByteRounder rounder_;
  I32 excess_[kVectors];
  F32 bias_[kVectors];
  F32 scale_[kVectors];
  F32 output_scale_;
  F32 residual_scale_;
  I32 residual_flip_;
  I32 residual_zero_point_;
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_QUANT_CPU_REQUANTIZE_H_
