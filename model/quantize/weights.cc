#include "strider/model/quantize/weights.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"

namespace strider::model {
namespace {

// Leaves room in int32 for the sums to which other engines add the bias.
constexpr double kMostBiasSteps = 0x1p29;

// For each tap, the share of the outputs to which it adds, and not padding.
std::vector<double> TapShares(const Network& network, const Unit& product) {
  const auto* conv = product.step.As<op::Conv>();
  if (conv == nullptr) return {1};
  const Shape& filter = conv->weights.values->type.shape;
  const Shape& input = network.ShapeOf(product.inputs()[0]);
  const Shape& output = network.ShapeOf(product.output);
  // A transposed convolution is an ordinary one from its output to its input.
  const Shape& wide = conv->options.transposed ? output : input;
  const Shape& strided = conv->options.transposed ? input : output;
  std::vector<double> shares = {1};
  for (int a = 2; const ConvAxis& axis : conv->options.axes) {
    for (const double outer : std::exchange(shares, {})) {
      for (int64_t tap = 0; tap < filter[a]; ++tap) {
        const auto steps_below = [&](int64_t limit) {
          const int64_t distance =
              limit + axis.pad_before - tap * axis.dilation;
          return std::min(strided[a],
                          CeilDiv(std::max<int64_t>(0, distance), axis.stride));
        };
        shares.push_back(outer * (steps_below(wide[a]) - steps_below(0)) /
                         std::max<int64_t>(1, output[a]));
      }
    }
    ++a;
  }
  return shares;
}

// Rounds to the nearest, and then the closest calls the other way until the
// errors cancel. Neighbouring pixels are alike, so their sum matters most.
void RoundKernel(absl::Span<const float> steps, int largest, int8_t* integers) {
  float excess = 0;
  for (size_t t = 0; t < steps.size(); ++t) {
    integers[t] = static_cast<int8_t>(
        std::clamp<float>(std::rint(steps[t]), -largest, largest));
    excess += integers[t] - steps[t];
  }
  while (std::abs(excess) > 0.5F) {
    const int sign = excess > 0 ? 1 : -1;
    const auto error = [&](size_t t) {
      return sign * (integers[t] - steps[t]);
    };
    size_t worst = 0;
    for (size_t t = 1; t < steps.size(); ++t) {
      if (error(t) > error(worst)) worst = t;
    }
    integers[worst] -= sign;
    excess -= sign;
  }
}

}  // namespace

absl::StatusOr<IntegerWeights> QuantizeWeights(const Network& network,
                                               const Unit& product,
                                               const RoundedInput& input,
                                               int largest) {
  const Step& step = product.step;
  const KernelGrid grid = KernelGrid::Of(step);
  STRIDER_ASSIGN_OR_RETURN(Tensor weights, WeightsOf(step)->values->Load());
  if (!std::ranges::all_of(weights.elements<float>(),
                           [](float w) { return std::isfinite(w); }))
    return Invalid("a weight is NaN or infinite");
  const auto kernel_at = [&](int64_t first) {
    return weights.elements<float>().subspan(first, grid.taps);
  };

  IntegerWeights result;
  result.bias.resize(grid.outputs());
  if (step.epilogue.bias) {
    STRIDER_ASSIGN_OR_RETURN(const Tensor bias, step.epilogue.bias->Load());
    std::ranges::copy(bias.elements<float>(), result.bias.begin());
  }
  // The groups of a transposed convolution share their scales.
  result.scales.resize(weights.shape()[WeightsOf(step)->channel_axis]);
  const auto scale_of = [&](int64_t k) -> float& {
    return result.scales[k % result.scales.size()];
  };
  grid.ForEach([&](int64_t c, int64_t k, int64_t first) {
    for (float& weight : kernel_at(first)) {
      weight /= input.factors[c];
      scale_of(k) = std::max(scale_of(k), std::abs(weight) / largest);
    }
  });
  // A channel whose weights have all but died still needs its bias, and a step
  // that floats can hold.
  const float least = std::ranges::max(result.scales) * 0x1p-24F;
  for (int64_t k = 0; k < grid.outputs(); ++k) {
    const double bias = result.bias[k];
    scale_of(k) = static_cast<float>(
        std::max<double>({scale_of(k), least, 0x1p-60,
                          std::abs(bias) / (kMostBiasSteps * input.scale)}));
    if (!std::isfinite(bias) || !std::isnormal(scale_of(k) * input.scale))
      return Invalid("a bias of ", bias, " does not fit an integer");
  }

  STRIDER_ASSIGN_OR_RETURN(Tensor bytes,
                           Tensor::Allocate(DType::kInt8, weights.shape()));
  const std::vector<double> shares = TapShares(network, product);
  grid.ForEach([&](int64_t c, int64_t k, int64_t first) {
    const absl::Span<float> steps = kernel_at(first);
    for (float& weight : steps) weight /= scale_of(k);
    int8_t* integers = bytes.data<int8_t>() + first;
    RoundKernel(steps, largest, integers);
    for (int64_t t = 0; t < grid.taps && !input.means.empty(); ++t) {
      result.bias[k] +=
          scale_of(k) * shares[t] *
          (steps[t] * input.means[c] - integers[t] * input.rounded_means[c]);
    }
  });
  result.values = ConstantOf(std::move(bytes));
  return result;
}

}  // namespace strider::model
