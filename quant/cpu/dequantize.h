// The epilogue of int8 Linear: exact sums become floats, for FloatEpilogue.

#ifndef STRIDER_QUANT_CPU_DEQUANTIZE_H_
#define STRIDER_QUANT_CPU_DEQUANTIZE_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm/float_epilogue.h"

namespace strider::STRIDER_ISA_NAMESPACE {

template <int kVectors>
class Dequantizer {
 public:
  static constexpr int64_t kElementBytes = sizeof(float);

  Dequantizer(const EpilogueArgs& args, int64_t first_channel,
              bool has_residual)
      : sums_(args.sums),
        first_channel_(first_channel),
        floats_(args, first_channel, has_residual) {}

  template <int kCount, typename SumAt, typename PlaceAt>
  STRIDER_INLINE void Finish(SumAt sum, PlaceAt place,
                             const Destination to) const {
    const auto real = [&](int i) STRIDER_INLINE_LAMBDA {
      const int64_t c = first_channel_ + int64_t{place(i).vector} * kLanes;
      const I32 exact = sum(i) -
                        sums_.input_zero_point * Load(sums_.weight_sums + c) -
                        sums_.input_sum * Load(sums_.weight_zero_points + c);
      return ToFloat(exact) *
             (sums_.input_scale * Load(sums_.weight_scales + c));
    };
    floats_.template Finish<kCount>(real, place, to);
  }

 private:
  EpilogueArgs::Sums sums_;
  int64_t first_channel_;
  FloatEpilogue<kVectors> floats_;
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_QUANT_CPU_DEQUANTIZE_H_
