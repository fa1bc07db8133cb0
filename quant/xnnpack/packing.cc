#include "strider/quant/xnnpack/packing.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::internal::xnnpack {
namespace {

// XNNPACK puts a float for each on the stack.
constexpr int64_t kMaxChannels = 1 << 16;

// Its signed NEON kernels add two products in 16 bits, which -128 * -128 twice
// overflows.
#if defined(__aarch64__) || defined(__arm__)
constexpr bool kAddsPairsIn16Bits = true;
#else
constexpr bool kAddsPairsIn16Bits = false;
#endif

bool SomeChannelHasTwoLeastWeights(const Int8Weights& weights) {
  const auto centered = weights.Centered();
  for (int64_t c = 0; c < weights.filter.out_channels(); ++c) {
    int64_t count = 0;
    for (int64_t i = 0; i < weights.filter.depth(); ++i) {
      count += centered(c, i) == INT8_MIN ? 1 : 0;
    }
    if (count > 1) return true;
  }
  return false;
}

// No input takes the channel's sum further from zero.
double MaxSum(const Int8Weights& weights, int64_t channel) {
  const auto centered = weights.Centered();
  int64_t magnitudes = 0;
  int64_t sum = 0;
  for (int64_t i = 0; i < weights.filter.depth(); ++i) {
    magnitudes += std::abs(centered(channel, i));
    sum += centered(channel, i);
  }
  return 255 * static_cast<double>(magnitudes + std::abs(sum)) / 2;
}

struct Channel {
  float multiplier;
  double bias;  // A whole number.
  bool drops_weights = false;
};

absl::StatusOr<Channel> Requantize(const Int8Weights& weights, int64_t c,
                                   const Scaling& scaling, bool own_scale) {
  const float bias = weights.bias.data<float>()[c];
  const float p = scaling.input_scale * weights.params(c).scale;
  const float multiplier = p / scaling.output_scale;
  const double max_sum = MaxSum(weights, c);
  const Channel plain = {multiplier / scaling.grid.step, std::rint(bias / p)};
  const char* need = nullptr;
  if (plain.multiplier < 0x1p-32F || plain.multiplier >= 256) {
    need = "a multiplier from 2^-32 to below 256";
  } else if (std::abs(plain.bias) + max_sum > INT32_MAX) {
    need = "the bias and any sum to fit in int32";
  } else if (std::abs(plain.bias - bias / p) * multiplier > 0.5) {
    need = "a bias that it can round to a whole number within half a step";
  } else {
    return plain;
  }

  // Training leaves dead channels, whose weights are too small to matter and
  // whose scale is so small that it can carry no bias. They are constants.
  if (own_scale && max_sum * multiplier <= 0.25) {
    constexpr float kSaturating = 0x1p20F;
    const float steps =
        std::clamp(bias / scaling.output_scale, -kSaturating, kSaturating);
    return Channel{0x1p-8F / scaling.grid.step, std::rint(steps * 0x1p8F),
                   /*drops_weights=*/true};
  }
  return Unsupported("channel ", c,
                     " has the multiplier (input scale * weight scale / output "
                     "scale) ",
                     multiplier, " and a bias of ", bias / p,
                     " products, but backend xnnpack needs ", need);
}

}  // namespace

absl::StatusOr<DType> ActivationTypeFor(const Int8Weights& weights) {
  if (weights.filter.out_channels() > kMaxChannels) {
    return Unsupported("weight has ", weights.filter.out_channels(),
                       " output channels, but backend xnnpack allows ",
                       kMaxChannels);
  }
  // Only the signed operator has kernels for VNNI and a scale for each channel.
  if (weights.centered_fit_int8 &&
      !(kAddsPairsIn16Bits && SomeChannelHasTwoLeastWeights(weights))) {
    return DType::kInt8;
  }
  const std::vector<QParams>& params = weights.quantization.params;
  if (std::equal(params.begin() + 1, params.end(), params.begin())) {
    return DType::kUInt8;
  }
  return Unsupported(
      "with a scale for each channel, backend xnnpack needs each weight less "
      "its zero point to be from ",
      kAddsPairsIn16Bits ? -127 : -128, " to 127");
}

absl::StatusOr<Operator> Pack(const Int8Weights& weights, DType activations,
                              const Scaling& scaling) {
  const ConvFilter& filter = weights.filter;
  const bool is_signed = activations == DType::kInt8;
  const auto zero_point =
      static_cast<uint8_t>(is_signed ? 0 : weights.params(0).zero_point + 128);
  STRIDER_ASSIGN_OR_RETURN(
      Buffer values,
      Buffer::Allocate(filter.out_channels() * filter.depth() + kOverread));
  std::vector<int32_t> bias(filter.out_channels() + kOverread);
  std::vector<float> multipliers(bias.size());
  const auto centered = weights.Centered();
  for (int64_t c = 0; c < filter.out_channels(); ++c) {
    STRIDER_ASSIGN_OR_RETURN(const Channel channel,
                             Requantize(weights, c, scaling, is_signed));
    bias[c] = static_cast<int32_t>(channel.bias);
    multipliers[c] = channel.multiplier;
    uint8_t* row = values.data<uint8_t>() + c * filter.depth();
    for (int64_t i = 0; i < filter.depth(); ++i) {
      row[i] = channel.drops_weights ? 0 : centered(c, i) + zero_point;
    }
  }
  const IntegerArgs args = {scaling.input_zero_point, scaling.grid.zero_point,
                            scaling.grid.min, bias.data(), multipliers.data()};
  return is_signed ? Operator::Signed(filter, values.data<int8_t>(), args)
                   : Operator::Unsigned(filter, values.data<uint8_t>(),
                                        zero_point, args);
}

}  // namespace strider::internal::xnnpack
