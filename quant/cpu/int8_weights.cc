#include "strider/quant/cpu/int8_weights.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/ops/cpu/epilogue_setup.h"
#include "strider/quant/qparams_checks.h"

namespace strider::internal {
namespace {

// Fills in the sums and the facts.
absl::Status Analyze(Int8Weights& weights) {
  const auto centered = weights.Centered();
  const int64_t depth = weights.filter.depth();
  std::vector<int32_t> sums(weights.filter.out_channels());
  for (int64_t c = 0; c < weights.filter.out_channels(); ++c) {
    int64_t positive = 0;
    int64_t negative = 0;
    int32_t min = 0;
    int32_t max = 0;
    for (int64_t i = 0; i < depth; ++i) {
      const int32_t w = centered(c, i);
      positive += std::max(w, 0);
      negative += std::max(-w, 0);
      min = std::min(min, w);
      max = std::max(max, w);
    }
    // An input less its zero point lies in [-z, 255 - z], so a sum is at most
    // (255 - z) * positive + z * negative, and likewise below zero.
    const int64_t max_sum = 255 * std::max(positive, negative);
    if (max_sum > std::numeric_limits<int32_t>::max()) {
      return Invalid("the ", depth, " weights of output channel ", c,
                     " could sum to ", max_sum, ", which would overflow int32");
    }
    sums[c] = static_cast<int32_t>(positive - negative);
    weights.max_sum = std::max(weights.max_sum, max_sum);
    weights.max_weight = std::max({weights.max_weight, max, -min});
    if (min < -128 || max > 127) weights.centered_fit_int8 = false;
  }
  STRIDER_ASSIGN_OR_RETURN(
      weights.sums,
      MakeChannelArray<int32_t>(weights.filter.out_channels(),
                                [&](int64_t c) { return sums[c]; }));
  return absl::OkStatus();
}

// These two have no branches, so that a loop over them is vectorized.
bool IsFinite(float value) {
  return std::abs(value) <= std::numeric_limits<float>::max();
}
bool IsNormal(float value) {
  return static_cast<bool>(int{value >= std::numeric_limits<float>::min()} &
                           int{IsFinite(value)});
}

}  // namespace

absl::StatusOr<Int8Weights> Int8Weights::Create(
    const ConvOptions& options, const ConstTensorView& weights,
    const Quantization& quantization,
    const std::optional<ConstTensorView>& bias) {
  STRIDER_ASSIGN_OR_RETURN(
      const ConvFilter filter,
      ConvFilter::Create(options, weights, DType::kInt8, bias));
  STRIDER_RETURN_IF_ERROR(CheckQuantizedWeights(weights, quantization, 0));
  STRIDER_ASSIGN_OR_RETURN(Tensor values,
                           Tensor::CopyOf(weights, Layout::kChannelsLast));
  return Create(filter, options.algorithm, std::move(values), quantization,
                bias ? bias->data<float>() : nullptr);
}

absl::StatusOr<Int8Weights> Int8Weights::Create(const ConvFilter& filter,
                                                ConvAlgorithm algorithm,
                                                Tensor values,
                                                Quantization quantization,
                                                const float* bias) {
  const int64_t channels = filter.out_channels();
  const auto bias_of = [&](int64_t c) {
    return bias != nullptr ? bias[c] : 0.0F;
  };
  for (int64_t c = 0; c < channels; ++c) {
    if (!IsFinite(bias_of(c))) {
      return Invalid("bias of channel ", c, " is ", bias_of(c),
                     " but must be finite");
    }
  }

  Int8Weights result = {filter, algorithm, std::move(values),
                        std::move(quantization)};
  STRIDER_ASSIGN_OR_RETURN(result.bias,
                           MakeChannelArray<float>(channels, bias_of));
  STRIDER_ASSIGN_OR_RETURN(result.scales,
                           MakeChannelArray<float>(channels, [&](int64_t c) {
                             return result.params(c).scale;
                           }));
  STRIDER_RETURN_IF_ERROR(Analyze(result));
  return result;
}

absl::Status Int8Weights::CheckScales(float input_scale,
                                      float output_scale) const {
  const float* weight_scales = scales.data<float>();
  const float* biases = bias.data<float>();
  const auto in_range = [=](int64_t c) {
    const float p = input_scale * weight_scales[c];
    return int{IsNormal(p)} & int{IsNormal(p / output_scale)} &
           int{IsFinite(biases[c] / p)};
  };
  const int64_t channels = filter.out_channels();
  int all = 1;
  for (int64_t c = 0; c < channels; ++c) all &= in_range(c);
  if (all != 0) return absl::OkStatus();
  int64_t c = 0;
  while (in_range(c) != 0) ++c;
  return Invalid("channel ", c, " has input scale ", input_scale,
                 ", weight scale ", weight_scales[c], ", output scale ",
                 output_scale, " and bias ", biases[c],
                 ", but p = input scale * weight scale and p / output scale "
                 "must be normal "
                 "float32 values, and bias / p finite");
}

}  // namespace strider::internal
