// The checked weights and bias of an int8 convolution, and the facts about them
// from which a kernel is proven exact.

#ifndef STRIDER_QUANT_CPU_INT8_WEIGHTS_H_
#define STRIDER_QUANT_CPU_INT8_WEIGHTS_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "strider/core/memory.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv_geometry.h"
#include "strider/quant/qparams.h"

namespace strider::internal {

struct Int8Weights {
  // Refuses weights with which some input would overflow an int32 sum.
  static absl::StatusOr<Int8Weights> Create(
      const ConvOptions& options, const ConstTensorView& weights,
      const Quantization& quantization,
      const std::optional<ConstTensorView>& bias);
  // The same, from channels-last values whose geometry and quantization have
  // been checked. `bias` may be null.
  static absl::StatusOr<Int8Weights> Create(const ConvFilter& filter,
                                            ConvAlgorithm algorithm,
                                            Tensor values,
                                            Quantization quantization,
                                            const float* bias);

  const QParams& params(int64_t channel) const {
    return quantization.params[quantization.axis ? channel : 0];
  }

  // A function of (channel, index in channels-last order) that gives a weight
  // less its zero point.
  auto Centered() const {
    return [this, data = values.data<int8_t>(), depth = filter.depth()](
               int64_t channel, int64_t index) {
      return data[channel * depth + index] - params(channel).zero_point;
    };
  }

  // Whether a run's scales keep requantization within float32's range.
  absl::Status CheckScales(float input_scale, float output_scale) const;

  ConvFilter filter;
  ConvAlgorithm algorithm;  // A backend that cannot honour it fails.
  Tensor values;            // Channels-last.
  Quantization quantization;
  // See MakeChannelArray().
  Buffer scales;
  Buffer bias;  // Zeros if there is none.
  Buffer sums;  // Of each channel's centered weights.

  // No partial sum of any output, for any input, is further from zero.
  int64_t max_sum = 0;
  int32_t max_weight = 0;  // Likewise, of the centered weights.
  bool centered_fit_int8 = true;
};

}  // namespace strider::internal

#endif  // STRIDER_QUANT_CPU_INT8_WEIGHTS_H_
