#include "strider/ops/cpu/fast_conv/filter.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <vector>

#include "strider/core/status_macros.h"
#include "strider/ops/cpu/epilogue_setup.h"
#include "strider/ops/cpu/fast_conv/float_accuracy.h"

namespace strider::internal {
namespace {

constexpr int kMaxTaps = 7;
constexpr int64_t kMaxPanelChannels = kMaxPanelVectors * kMaxLanes;

// What each tap contributes to each of an axis's weight positions.
using TapFactors = std::vector<std::array<double, kMaxTaps>>;

// The positions that do not sample a finite number take `early` for `scale`.
void AppendFactors(const Segment& segment, bool integer, double scale,
                   double early, TapFactors& factors) {
  if (segment.taps == 0) return;
  const int last_tap = segment.first_tap + (segment.taps - 1) * segment.stride;
  std::vector<double> samples(segment.plain() ? 0 : 1);
  for (int pair = 0; pair < segment.pairs(); ++pair) {
    const double sample = segment.Sample(pair, integer);
    samples.insert(samples.end(), {sample, -sample});
  }
  // The filter's value at the sample, over that of the input's polynomial.
  for (const double sample : samples) {
    double divisor = 1;
    for (const double other : samples)
      divisor *= other == sample ? 1 : sample - other;
    auto& row = factors.emplace_back();
    double factor = scale / divisor;
    for (int tap = segment.first_tap; tap <= last_tap;
         tap += segment.stride, factor *= sample)
      row[tap] = factor;
  }
  if (segment.plain() || segment.samples_infinity())
    factors.emplace_back()[last_tap] = early;
}

TapFactors FactorsOf(const AxisRule& rule, bool integer) {
  if (rule.strassen) {
    return {{1, 0, 0, 1}, {1, 0, 0, 0}, {0, 1, 0, -1}, {-1, 0, 1, 0},
            {0, 0, 0, 1}, {1, 1, 0, 0}, {0, 0, 1, 1}};
  }
  const double scale = integer ? rule.integer_scale() : 1;
  const double early = integer ? scale / rule.late_integer_scale() : 1;
  TapFactors factors;
  for (const Segment& segment : {rule.head(), rule.tail()})
    AppendFactors(segment, integer, scale, early, factors);
  return factors;
}

// `weight(output channel, tap, input channel of the group)`.
template <typename Operand, typename Source>
class Packer {
 public:
  Packer(const ConvFilter& filter, FastConvFilter& packed, const Source& weight)
      : filter_(filter),
        packed_(packed),
        scheme_(*packed.scheme),
        shape_(packed.shape),
        weight_(weight),
        down_(FactorsOf(scheme_.y, kInteger)),
        across_(FactorsOf(scheme_.x, kInteger)) {}

  void Run() {
    auto* to = packed_.weights.data<Operand>();
    const int64_t panel = packed_.kernels->panel_vectors * shape_.lanes;
    const int64_t depth = shape_.input_vectors * shape_.input_lanes;
    const int64_t slice_depth = shape_.slice_vectors * shape_.input_lanes;
    for (int64_t group = 0; group < filter_.groups; ++group) {
      for (int64_t first = 0; first < shape_.outputs; first += panel) {
        const int64_t channels = std::min(panel, shape_.outputs - first);
        const int64_t width = RoundUp(channels, shape_.lanes);
        for (int64_t k = 0; k < depth; ++k) {
          const Input input = {k / slice_depth, k % slice_depth};
          if (input.channel >= shape_.inputs) continue;
          PackInput(group * shape_.outputs + first, channels, input,
                    to + k / kPerLane * kPerLane * width + k % kPerLane,
                    depth * width);
        }
        to += scheme_.weight_positions() * depth * width;
      }
    }
  }

 private:
  static constexpr bool kInteger = std::is_integral_v<Operand>;
  static constexpr int64_t kPerLane = kLaneBytes / sizeof(Operand);
  // Integers this small are exact in floats.
  using Real = std::conditional_t<kInteger, float, double>;
  using Row = std::array<Real, kMaxPanelChannels>;

  struct Input {
    int64_t slice;
    int64_t channel;
  };

  Real Tap(int64_t channel, int row, int column, Input input) const {
    if (scheme_.parts() == 1) {
      return weight_(
          channel,
          (input.slice * scheme_.y.taps + row) * scheme_.x.taps + column,
          input.channel);
    }
    // The weights' rows are input channels, and their columns output channels.
    return weight_(
        channel + scheme_.PartOf(row, column) * shape_.outputs, 0,
        input.channel + scheme_.PartOf(row / 2, column / 2) * shape_.inputs);
  }

  static void Combine(const std::array<double, kMaxTaps>& factors, int taps,
                      const Row* rows, int64_t channels, Row& sum) {
    std::fill_n(sum.begin(), channels, 0);
    for (int tap = 0; tap < taps; ++tap) {
      if (factors[tap] == 0) continue;
      const auto factor = static_cast<Real>(factors[tap]);
      for (int64_t c = 0; c < channels; ++c) sum[c] += factor * rows[tap][c];
    }
  }

  // One input channel of one panel, so that the loops run along its channels.
  void PackInput(int64_t first, int64_t channels, Input input, Operand* to,
                 int64_t position_stride) const {
    Row taps[kMaxTaps][kMaxTaps];
    for (int r = 0; r < scheme_.y.taps; ++r) {
      for (int column = 0; column < scheme_.x.taps; ++column) {
        for (int64_t c = 0; c < channels; ++c)
          taps[r][column][c] = Tap(first + c, r, column, input);
      }
    }
    for (const auto& across : across_) {
      Row rows[kMaxTaps];
      for (int r = 0; r < scheme_.y.taps; ++r)
        Combine(across, scheme_.x.taps, taps[r], channels, rows[r]);
      for (const auto& down : down_) {
        Row position;
        Combine(down, scheme_.y.taps, rows, channels, position);
        for (int64_t c = 0; c < channels; ++c)
          to[c * kPerLane] = static_cast<Operand>(position[c]);
        to += position_stride;
      }
    }
  }

  const ConvFilter& filter_;
  FastConvFilter& packed_;
  const Scheme& scheme_;
  const ProductShape& shape_;
  const Source& weight_;
  const TapFactors down_;
  const TapFactors across_;
};

// Of floats. A whole sum includes the lanes that pad each slice.
int64_t SummedVectors(const ConvFilter& filter, const Scheme& scheme,
                      const ProductShape& shape) {
  const int64_t length = RunningSumLength(scheme, filter);
  return length == filter.z.kernel * shape.inputs
             ? shape.input_vectors
             : CeilDiv(length, shape.lanes);
}

template <typename Operand, typename Source>
absl::StatusOr<FastConvFilter> PackAs(const ConvFilter& filter,
                                      const Scheme& scheme,
                                      const FastConvKernels& kernels,
                                      const Source& weight) {
  FastConvFilter packed = {&scheme, &kernels, {filter, scheme, kernels}};
  packed.summed_vectors = kernels.integer
                              ? packed.shape.input_vectors
                              : SummedVectors(filter, scheme, packed.shape);
  STRIDER_ASSIGN_OR_RETURN(
      packed.weights,
      Buffer::Allocate(filter.groups * packed.shape.output_vectors *
                       packed.shape.vector_weight_bytes));
  std::memset(packed.weights.data(), 0, packed.weights.size());
  const int down = scheme.y.weight_positions();
  for (int position = 0; position < scheme.positions(); ++position) {
    packed.weight_positions[position] = static_cast<uint8_t>(
        std::min(position / scheme.y.positions(),
                 scheme.x.weight_positions() - 1) *
            down +
        std::min(position % scheme.y.positions(), down - 1));
  }
  Packer<Operand, Source>(filter, packed, weight).Run();
  return packed;
}

absl::StatusOr<Buffer> ChannelArrayOf(const std::vector<float>& values) {
  return MakeChannelArray<float>(std::ssize(values),
                                 [&](int64_t c) { return values[c]; });
}

}  // namespace

absl::StatusOr<FastConvFilter> FastConvFilter::Pack(
    const ConvFilter& filter, const Scheme& scheme,
    const FastConvKernels& kernels, const float* weights) {
  const int64_t inputs = filter.group_inputs;
  const int64_t depth = filter.depth();
  if (scheme.parts() == 1) {
    const float scale = WinogradWeightScale(
        LargestSize(weights, filter.out_channels() * depth));
    STRIDER_ASSIGN_OR_RETURN(
        FastConvFilter packed,
        PackAs<float>(filter, scheme, kernels,
                      [=](int64_t c, int64_t tap, int64_t k) {
                        return weights[c * depth + tap * inputs + k] * scale;
                      }));
    packed.weight_scale = scale;
    return packed;
  }
  const Balance balance = *Balance::Of(weights, filter.out_channels(), inputs);
  const std::vector<double> by_input = Balance::Reciprocals(balance.of_input);
  const std::vector<double> by_output = Balance::Reciprocals(balance.of_output);
  STRIDER_ASSIGN_OR_RETURN(
      FastConvFilter packed,
      PackAs<float>(
          filter, scheme, kernels, [&](int64_t c, int64_t /*tap*/, int64_t k) {
            return weights[c * inputs + k] * by_input[k] * by_output[c];
          }));
  STRIDER_ASSIGN_OR_RETURN(packed.input_scales,
                           ChannelArrayOf(balance.of_input));
  STRIDER_ASSIGN_OR_RETURN(packed.output_scales,
                           ChannelArrayOf(balance.of_output));
  return packed;
}

absl::StatusOr<FastConvFilter> FastConvFilter::Pack(
    const ConvFilter& filter, const Scheme& scheme,
    const FastConvKernels& kernels, const int8_t* weights,
    const int32_t* zero_points) {
  return PackAs<int16_t>(
      filter, scheme, kernels,
      [=, inputs = filter.group_inputs, depth = filter.depth()](
          int64_t c, int64_t tap, int64_t k) {
        return static_cast<float>(weights[c * depth + tap * inputs + k] -
                                  zero_points[c]);
      });
}

bool IntegerFormFits(const Scheme& scheme, int64_t max_weight,
                     int64_t max_sum) {
  auto max_transformed = static_cast<double>(max_weight);
  for (const AxisRule& rule : {scheme.y, scheme.x}) {
    double growth = 0;
    for (const auto& factors : FactorsOf(rule, /*integer=*/true)) {
      double sum = 0;
      for (const double factor : factors) sum += std::abs(factor);
      growth = std::max(growth, sum);
    }
    max_transformed *= growth;
  }
  // Sums wrap around. The odd part of their scale has an inverse, but each
  // factor of two costs a bit.
  const int lost_bits = std::countr_zero(static_cast<uint32_t>(
      scheme.y.integer_scale() * scheme.x.integer_scale()));
  return max_transformed <= std::numeric_limits<int16_t>::max() &&
         max_sum <= std::numeric_limits<int32_t>::max() >> lost_bits;
}

}  // namespace strider::internal
