#include "strider/model/quantize/weights.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/quantize/graph_edits.h"
#include "strider/observers/observer.h"
#include "strider/quant/quantize.h"

namespace strider::model {
namespace {

// Leaves room in int32 for the sums to which other engines add the bias.
constexpr double kMostBiasSteps = 0x1p30;

}  // namespace

absl::StatusOr<IntegerWeights> QuantizeWeights(Context& context,
                                               const Unit& product,
                                               float input_scale,
                                               bool reduce_range) {
  const Step& step = *product.head().step;
  STRIDER_ASSIGN_OR_RETURN(const Tensor weights,
                           WeightsOf(step)->values->Load());
  const int32_t largest = reduce_range ? 64 : 127;
  STRIDER_ASSIGN_OR_RETURN(Observer observer,
                           PerChannelMinMaxObserver::Create(
                               {.dtype = DType::kInt8,
                                .qscheme = QScheme::kPerChannelSymmetric,
                                .quant_min = -largest,
                                .quant_max = largest,
                                .ch_axis = WeightsOf(step)->channel_axis}));
  STRIDER_RETURN_IF_ERROR(observer.Observe(context, weights));
  if (observer.counts().finite != weights.shape().num_elements()) {
    return Invalid("a weight is NaN or infinite");
  }
  Quantization quantization = observer.CalculateQParams();
  const Shape row = {std::ssize(quantization.params)};

  IntegerWeights result;
  if (step.epilogue.bias) {
    STRIDER_ASSIGN_OR_RETURN(const Tensor bias, step.epilogue.bias->Load());
    const absl::Span<const float> values = bias.elements<float>();
    // The groups of a transposed convolution share their scales.
    const auto scale_of = [&](size_t i) -> float& {
      return quantization.params[i % row[0]].scale;
    };
    // A channel whose weights have all but died still needs its bias.
    for (size_t i = 0; i < values.size(); ++i) {
      scale_of(i) = static_cast<float>(std::max<double>(
          scale_of(i), std::abs(values[i]) / (kMostBiasSteps * input_scale)));
    }
    std::vector<int32_t> integers;
    std::vector<float> steps;
    for (const double value : values) {
      const float unit =
          steps.emplace_back(input_scale * scale_of(integers.size()));
      if (!std::isfinite(value) || !std::isnormal(unit)) {
        return Invalid("a bias of ", value, " does not fit an integer");
      }
      integers.push_back(static_cast<int32_t>(std::rint(value / unit)));
    }
    const Shape channels = {std::ssize(values)};
    result.bias = {ConstantWith(channels, std::move(integers)),
                   ConstantWith(channels, std::move(steps))};
  }
  STRIDER_ASSIGN_OR_RETURN(
      QuantizedTensor bytes,
      Quantize(context, weights, DType::kInt8, quantization));
  std::vector<float> scales;
  scales.reserve(row[0]);
  for (const QParams& params : quantization.params) {
    scales.push_back(params.scale);
  }
  result.weights = {ConstantOf(std::move(bytes.values)),
                    ConstantWith(row, std::move(scales)),
                    ConstantWith(row, std::vector<int8_t>(row[0]))};
  return result;
}

}  // namespace strider::model
