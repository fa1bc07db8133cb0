// The epilogue (see ops/cpu/gemm/tile_store.h) of every product with an 8-bit
// output: from exact sums to bytes. Each float operation here is specified,
// with its order; regrouping or fusing any would change results at near ties.

#ifndef STRIDER_QUANT_CPU_REQUANTIZE_H_
#define STRIDER_QUANT_CPU_REQUANTIZE_H_

#include "strider/core/simd/partial_bytes.h"
#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm/tile_store.h"
#include "strider/quant/cpu/byte_rounder.h"
#include "strider/quant/cpu/divider.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// If kCentered, the operands have had their zero point taken off.
template <int kVectors, bool kCentered>
class BasicRequantizer {
 public:
  static constexpr int64_t kElementBytes = 1;

  BasicRequantizer() = default;

  // A few divisions for each call spare the operator any per-run array.
  STRIDER_INLINE BasicRequantizer(const EpilogueArgs& args,
                                  int64_t first_channel, bool has_residual,
                                  int64_t vector_step = kLanes)
      : rounder_(args.bytes.zero_point, args.bytes.min, args.bytes.max),
        args_(&args),
        divider_(args.bytes.scale),
        in_reals_(has_residual || args.before_residual.apply != nullptr) {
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
      if (to.residual != nullptr) {
        const EpilogueArgs::Bytes bytes = args_->bytes;
        stage([&](int i, Place at) STRIDER_INLINE_LAMBDA {
          return at.inside
                     ? x[i] + Residual(bytes, to.residual + at.offset, at.lanes)
                     : x[i];
        });
        ApplyFunction(args_->after_residual, x);
      }
      divider_.Divide(x);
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
      at.lanes == kLanes
          ? Store(to.output + at.offset, bytes)
          : StoreFewBytes(to.output + at.offset, bytes, at.lanes);
    });
  }

 private:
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
  bool in_reals_;  // Otherwise sums are scaled straight to the output's steps.
};

template <int kVectors>
using Requantizer = BasicRequantizer<kVectors, false>;
template <int kVectors>
using CenteredRequantizer = BasicRequantizer<kVectors, true>;

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_QUANT_CPU_REQUANTIZE_H_
