#include "strider/model/quantize/channels.h"

#include <algorithm>
#include <cmath>

namespace strider::model {
void TensorSummary::Add(const ConstTensorView& tensor) {
  const Shape& shape = tensor.shape();
  const int64_t count = axis == kNoAxis       ? 1
                        : axis < shape.rank() ? shape[axis]
                                              : 0;
  if (batches++ == 0) channels.resize(count);
  if (std::ssize(channels) != count) channels.clear();
  if (channels.empty() || shape.num_elements() == 0) return;

  struct Tally {
    float low = 0;
    float high = 0;
    double sum = 0;
    double squares = 0;
  };
  std::vector<Tally> tallies(count);
  const float* values = tensor.data<float>();
  ForEachElement(tensor, axis, [&](int64_t c, int64_t i) {
    const float x = std::isfinite(values[i]) ? values[i] : 0;
    Tally& tally = tallies[c];
    tally.low = std::min(tally.low, x);
    tally.high = std::max(tally.high, x);
    tally.sum += x;
    tally.squares += double{x} * x;
  });
  const double each = static_cast<double>(shape.num_elements()) / count;
  const auto average = [&](double& mean, double next) {
    mean += (next - mean) / batches;
  };
  const auto extend = [&](ChannelSummary::Reach& reach, double next) {
    reach.most = std::max(reach.most, next);
    average(reach.usual, next);
  };
  for (int64_t c = 0; c < count; ++c) {
    extend(channels[c].below, -tallies[c].low);
    extend(channels[c].above, tallies[c].high);
    average(channels[c].mean, tallies[c].sum / each);
    average(channels[c].mean_square, tallies[c].squares / each);
  }
}

KernelGrid KernelGrid::Of(const Step& product) {
  const Weights& weights = *WeightsOf(product);
  const Shape& shape = weights.values->type.shape;
  const auto* conv = product.As<op::Conv>();
  return {shape[0], shape[1], shape.num_elements() / (shape[0] * shape[1]),
          conv != nullptr ? conv->options.groups : 1,
          weights.channel_axis == 1};
}

}  // namespace strider::model
