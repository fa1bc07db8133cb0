// The epilogue of int8 convolution (see ops/cpu/tile_store.h): from exact sums
// to bytes. Each float operation here is specified, with its order; regrouping
// or fusing any would change results at near ties.

#ifndef STRIDER_QUANT_CPU_REQUANTIZE_H_
#define STRIDER_QUANT_CPU_REQUANTIZE_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/kernel.h"
#include "strider/quant/cpu/int8_kernels.h"
#include "strider/quant/cpu/partial_bytes.h"

namespace strider::STRIDER_ISA_NAMESPACE {

template <int kVectors>
class Requantizer {
 public:
  static constexpr int64_t kElementBytes = 1;

  // A few divisions for each call spare the operator any per-run array.
  STRIDER_INLINE Requantizer(const void* args, int64_t first_channel,
                             bool has_residual) {
    const auto& given = *static_cast<const internal::RequantizeArgs*>(args);
    output_scale_ = Splat(given.output_scale);
    output_zero_point_ = Splat(given.output_zero_point);
    low_ = ToFloat(given.output_min - output_zero_point_);
    high_ = ToFloat(given.output_max - output_zero_point_);
    residual_scale_ = Splat(given.residual_scale);
    residual_flip_ = Splat(int32_t{given.residual_flip});
    residual_zero_point_ = Splat(int32_t{given.residual_zero_point});
    for (int64_t v = 0; v < kVectors; ++v) {
      const int64_t channel = first_channel + v * kLanes;
      const F32 scale = given.input_scale * Load(given.weight_scales + channel);
      const F32 bias = Load(given.bias + channel);
      excess_[v] = given.operand_zero_point * Load(given.weight_sums + channel);
      bias_[v] = has_residual ? bias : bias / scale;
      scale_[v] = has_residual ? scale : scale / output_scale_;
    }
  }

  template <typename Sum, int kRows>
  STRIDER_INLINE void Finish(Sum (&sums)[kRows][kVectors], int64_t rows,
                             const internal::Destination to) const {
    to.residual != nullptr ? FinishRows<true>(sums, rows, to)
                           : FinishRows<false>(sums, rows, to);
  }

  template <typename Sum>
  STRIDER_INLINE void FinishFirst(int vector, Sum sums,
                                  const internal::Destination& to,
                                  int64_t count) const {
    StoreFirstBytes(to.output,
                    to.residual != nullptr
                        ? Add(vector, sums, LoadFirstBytes(to.residual, count))
                        : Scale(vector, sums),
                    count);
  }

 private:
  template <bool kResidual, typename Sum, int kRows>
  STRIDER_INLINE void FinishRows(Sum (&sums)[kRows][kVectors], int64_t rows,
                                 const internal::Destination& to) const {
    const auto* residual = reinterpret_cast<const uint8_t*>(to.residual);
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      if (r >= rows) break;
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const int64_t at = r * to.step + int64_t{v} * kLanes;
        StoreBytes(reinterpret_cast<uint8_t*>(to.output) + at,
                   kResidual ? Add(v, sums[r][v], LoadBytes(residual + at))
                             : Scale(v, sums[r][v]));
      }
    }
  }

  STRIDER_INLINE F32 Exact(int vector, I32 sums) const {
    return ToFloat(sums - excess_[vector]);
  }
  // Operands that are floats have had their zero point taken off.
  STRIDER_INLINE F32 Exact(int /*vector*/, F32 sums) const { return sums; }

  template <typename Sum>
  STRIDER_INLINE I32 Scale(int vector, Sum sums) const {
    return Round((Exact(vector, sums) + bias_[vector]) * scale_[vector]);
  }

  template <typename Sum>
  STRIDER_INLINE I32 Add(int vector, Sum sums, I32 bytes) const {
    const F32 residual = residual_scale_ * ToFloat((bytes ^ residual_flip_) -
                                                   residual_zero_point_);
    return Round(
        (Exact(vector, sums) * scale_[vector] + bias_[vector] + residual) /
        output_scale_);
  }

  // The operator's checks of the scales rule out NaN.
  STRIDER_INLINE I32 Round(F32 value) const {
    return RoundToInt(Min(Max(value, low_), high_)) + output_zero_point_;
  }

  I32 excess_[kVectors];
  F32 bias_[kVectors];
  F32 scale_[kVectors];
  F32 low_;
  F32 high_;
  F32 output_scale_;
  I32 output_zero_point_;
  F32 residual_scale_;
  I32 residual_flip_;
  I32 residual_zero_point_;
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_QUANT_CPU_REQUANTIZE_H_
