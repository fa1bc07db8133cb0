// The epilogue of int8 convolution (see ops/cpu/tile_store.h): from exact sums
// to bytes. Each float operation here is specified, with its order; regrouping
// or fusing any would change results at near ties.

#ifndef STRIDER_QUANT_CPU_REQUANTIZE_H_
#define STRIDER_QUANT_CPU_REQUANTIZE_H_

#include <type_traits>

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/kernel.h"
#include "strider/quant/cpu/byte_rounder.h"
#include "strider/quant/cpu/int8_kernels.h"
#include "strider/quant/cpu/partial_bytes.h"

namespace strider::STRIDER_ISA_NAMESPACE {

template <int kVectors>
class Requantizer {
 public:
  static constexpr int64_t kElementBytes = 1;

  // A few divisions for each call spare the operator any per-run array. The
  // vectors start `vector_step` channels apart.
  STRIDER_INLINE Requantizer(const void* args, int64_t first_channel,
                             bool has_residual, int64_t vector_step = kLanes)
      : Requantizer(*static_cast<const internal::RequantizeArgs*>(args),
                    first_channel, has_residual, vector_step) {}

  STRIDER_INLINE Requantizer(const internal::RequantizeArgs& given,
                             int64_t first_channel, bool has_residual,
                             int64_t vector_step)
      : rounder_(given.output_zero_point, given.output_min, given.output_max) {
    output_scale_ = Splat(given.output_scale);
    residual_scale_ = Splat(given.residual_scale);
    residual_flip_ = Splat(int32_t{given.residual_flip});
    residual_zero_point_ = Splat(int32_t{given.residual_zero_point});
    for (int64_t v = 0; v < kVectors; ++v) {
      const int64_t channel = first_channel + v * vector_step;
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
    const auto run = [&](auto has_residual) STRIDER_INLINE_LAMBDA {
      Requantize<has_residual(), 1>(
          [&](int) { return sums; }, [&](int) { return vector; },
          [&](int) { return LoadFirstBytes(to.residual, count); },
          [&](int, auto bytes) { CopyFewBytes(to.output, &bytes, count); });
    };
    to.residual != nullptr ? run(std::true_type()) : run(std::false_type());
  }

  // For each i < kCount, calls store(i, bytes) with the results for `sum(i)`,
  // whose channels are those of `vector(i)`, and for the bytes `residual(i)`.
  //
  // Each step runs on all the vectors before the next. One vector after another
  // would be a chain so long that the processor could overlap only a few.
  template <bool kResidual, int kCount, typename SumAt, typename VectorAt,
            typename ResidualAt, typename StoreAt>
  STRIDER_INLINE void Requantize(SumAt sum, VectorAt vector,
                                 ResidualAt residual, StoreAt store) const {
    F32 x[kCount];
    const auto step = [&](auto value) STRIDER_INLINE_LAMBDA {
      STRIDER_UNROLL
      for (int i = 0; i < kCount; ++i) x[i] = InRegister(value(i));
    };
    step([&](int i) STRIDER_INLINE_LAMBDA { return Exact(vector(i), sum(i)); });
    if constexpr (kResidual) {
      step([&](int i) STRIDER_INLINE_LAMBDA {
        return x[i] * scale_[vector(i)] + bias_[vector(i)];
      });
      step([&](int i) STRIDER_INLINE_LAMBDA {
        return x[i] + residual_scale_ * ToFloat((residual(i) ^ residual_flip_) -
                                                residual_zero_point_);
      });
      step([&](int i) STRIDER_INLINE_LAMBDA { return x[i] / output_scale_; });
    } else {
      step([&](int i)
               STRIDER_INLINE_LAMBDA { return x[i] + bias_[vector(i)]; });
      step([&](int i)
               STRIDER_INLINE_LAMBDA { return x[i] * scale_[vector(i)]; });
    }
    // The operator's checks of the scales rule out NaN.
    rounder_.Round(x, store);
  }

 private:
  template <bool kResidual, typename Sum, int kRows>
  STRIDER_INLINE void FinishRows(Sum (&sums)[kRows][kVectors], int64_t rows,
                                 const internal::Destination& to) const {
    const auto at = [&](int i) STRIDER_INLINE_LAMBDA {
      return i / kVectors * to.step + int64_t{i % kVectors} * kLanes;
    };
    Requantize<kResidual, kRows * kVectors>(
        [&](int i)
            STRIDER_INLINE_LAMBDA { return sums[i / kVectors][i % kVectors]; },
        [](int i) STRIDER_INLINE_LAMBDA { return i % kVectors; },
        [&](int i) STRIDER_INLINE_LAMBDA {
          return i / kVectors < rows
                     ? LoadBytes(reinterpret_cast<const uint8_t*>(to.residual) +
                                 at(i))
                     : I32{};
        },
        [&](int i, auto bytes) STRIDER_INLINE_LAMBDA {
          if (i / kVectors < rows) Store(to.output + at(i), bytes);
        });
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
