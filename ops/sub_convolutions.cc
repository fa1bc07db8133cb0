#include "strider/ops/sub_convolutions.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <numeric>
#include <utility>

#include "strider/core/status_macros.h"

namespace strider::internal {
namespace {

// With fewer output channels, a phase fills so little of a register tile that
// it is worth joining to its neighbour even if one starts a step later than the
// other, which computes an output too many at the edge.
constexpr int64_t kNarrowChannels = 32;

// With this many channels a 3x3 phase is faster alone, by Winograd.
constexpr int64_t kWinogradChannels = 16;

// Beyond any input.
constexpr int64_t kFarAway = int64_t{1} << 58;

// One or more neighbouring phases of an axis.
struct Phases {
  FilterAxis axis;
  std::vector<int64_t> taps;  // As in SubConvolution.
};

// Rounds up, for either sign of `value`.
int64_t StepsToReach(int64_t value, int64_t step) {
  return value / step + (value % step > 0 ? 1 : 0);
}

// Tap j takes input i to position i * stride + j * dilation of the full result.
// Phase r has the positions q * stride + r that the pads leave.
std::vector<Phases> PhasesOf(const FilterAxis& whole) {
  const int64_t stride = whole.stride;
  std::vector<Phases> phases(stride);
  for (int64_t tap = whole.kernel - 1; tap >= 0; --tap)
    phases[tap * whole.dilation % stride].taps.push_back(tap);
  for (int64_t r = 0; r < stride; ++r) {
    auto& [axis, taps] = phases[r];
    axis.kernel = std::max<int64_t>(std::ssize(taps), 1);
    if (axis.kernel > 1)
      axis.dilation = whole.dilation / std::gcd(whole.dilation, stride);
    // The window of q starts at input q - lag.
    const int64_t lag = taps.empty() ? 0 : taps[0] * whole.dilation / stride;
    const int64_t first = StepsToReach(whole.pad_before - r, stride);
    // The last q, less the last input.
    const int64_t beyond =
        StepsToReach(whole.span() - whole.pad_after - r, stride) - 1;
    axis.pad_before = lag - first;
    axis.pad_after = beyond - lag + axis.span() - 1;
    axis.first_output = first * stride + r - whole.pad_before;
    axis.output_step = stride;
  }
  return phases;
}

// Adds the phase that follows `run` to it, if both read the same windows. A
// `ragged` run may have phases that start or end a window apart.
bool Join(Phases& run, const Phases& next, bool ragged) {
  FilterAxis& a = run.axis;
  const FilterAxis& b = next.axis;
  const int64_t earlier = b.pad_before - a.pad_before;
  const bool same_windows =
      run.taps.empty() == next.taps.empty() && a.kernel == b.kernel &&
      a.first_output + a.phases == b.first_output + earlier * a.output_step;
  const bool same_extent = earlier == 0 && a.pad_after == b.pad_after;
  if (!same_windows || !(same_extent || ragged)) return false;
  // A later phase neither starts nor ends at a later window.
  a.pad_before += earlier;
  a.first_output -= earlier * a.output_step;
  ++a.phases;
  run.taps.insert(run.taps.end(), next.taps.begin(), next.taps.end());
  return true;
}

// Some phases of an axis, both joined and one by one.
struct Run {
  Phases joined;
  std::vector<Phases> apart;
};

std::vector<Run> RunsOf(const FilterAxis& whole, bool ragged) {
  std::vector<Run> runs;
  for (Phases& phase : PhasesOf(whole)) {
    if (runs.empty() || !Join(runs.back().joined, phase, ragged))
      runs.push_back({phase});
    runs.back().apart.push_back(std::move(phase));
  }
  return runs;
}

SubConvolution Combine(const ConvolutionGeometry& whole, const Phases& z,
                       const Phases& y, const Phases& x) {
  SubConvolution part = {
      whole.filter, whole.algorithm, {z.taps, y.taps, x.taps}};
  ConvFilter& filter = part.filter;
  filter.z = z.axis;
  filter.y = y.axis;
  filter.x = x.axis;
  filter.group_outputs *= filter.phases();
  return part;
}

// One product an output, with an input that is always padding. So these outputs
// pass through the epilogue as any others do, and no NaN reaches them.
SubConvolution BiasOnly(SubConvolution part) {
  ConvFilter& filter = part.filter;
  filter.group_outputs = filter.out_channels();
  filter.groups = filter.group_inputs = 1;
  for (FilterAxis* axis : {&filter.z, &filter.y, &filter.x}) {
    axis->pad_after -= axis->span() - 1;
    axis->kernel = axis->dilation = 1;
  }
  filter.x.pad_before += kFarAway;
  filter.x.pad_after -= kFarAway;
  return {filter, ConvAlgorithm::kDirect};
}

// Only direct convolution of one group has joined phases.
bool RunsJoined(const ConvolutionGeometry& whole, const FilterAxis& y,
                const FilterAxis& x) {
  const ConvFilter& filter = whole.filter;
  if (filter.groups > 1) return false;
  if (whole.algorithm != ConvAlgorithm::kAuto)
    return whole.algorithm != ConvAlgorithm::kWinograd &&
           whole.algorithm != ConvAlgorithm::kStrassen;
  return y.kernel != 3 || x.kernel != 3 ||
         std::min(filter.group_inputs, filter.group_outputs) <
             kWinogradChannels;
}

void AddParts(const ConvolutionGeometry& whole, const Run& z, const Run& y,
              const Run& x, std::vector<SubConvolution>& parts) {
  SubConvolution joined = Combine(whole, z.joined, y.joined, x.joined);
  if (std::ranges::any_of(joined.taps, &std::vector<int64_t>::empty))
    return parts.push_back(BiasOnly(std::move(joined)));
  if (RunsJoined(whole, y.joined.axis, x.joined.axis))
    return parts.push_back(std::move(joined));
  for (const Phases& slice : z.apart) {
    for (const Phases& row : y.apart) {
      for (const Phases& column : x.apart)
        parts.push_back(Combine(whole, slice, row, column));
    }
  }
}

// Of each tap of one phase, in the whole's weights. `phase` counts them all.
std::vector<int64_t> TapOffsets(const SubConvolution& part, int64_t phase,
                                const ConstTensorView& weights) {
  std::vector<int64_t> offsets = {0};
  const Shape& shape = weights.shape();
  for (int i = 2, dim = shape.rank() - 1; dim >= 2; --i, --dim) {
    const FilterAxis& axis = part.filter.axis(i);
    const int64_t* taps = &part.taps[i][phase % axis.phases * axis.kernel];
    phase /= axis.phases;
    std::vector<int64_t> outer;
    for (int64_t t = 0; t < axis.kernel; ++t) {
      const int64_t at = taps[t] * shape.Stride(dim, weights.layout());
      for (const int64_t inner : offsets) outer.push_back(at + inner);
    }
    offsets = std::move(outer);
  }
  return offsets;
}

template <typename T>
void GatherWeights(const SubConvolution& part, const ConvolutionGeometry& whole,
                   const ConstTensorView& weights, T* to) {
  const ConvFilter& filter = whole.filter;
  const int64_t outer = weights.shape().Stride(0, weights.layout());
  const int64_t inner = weights.shape().Stride(1, weights.layout());
  const int64_t input_step = whole.transposed ? outer : inner;
  const int64_t output_step = whole.transposed ? inner : outer;
  const int64_t group_step = weights.shape()[0] / filter.groups * outer;
  for (int64_t phase = 0; phase < part.filter.phases(); ++phase) {
    const std::vector<int64_t> taps = TapOffsets(part, phase, weights);
    for (int64_t c = 0; c < filter.out_channels(); ++c) {
      const T* from = weights.data<T>() +
                      c / filter.group_outputs * group_step +
                      c % filter.group_outputs * output_step;
      for (const int64_t tap : taps) {
        for (int64_t k = 0; k < filter.group_inputs; ++k)
          *to++ = from[tap + k * input_step];
      }
    }
  }
}

}  // namespace

std::vector<SubConvolution> SubConvolutionsOf(
    const ConvolutionGeometry& whole) {
  const ConvFilter& filter = whole.filter;
  if (!whole.transposed) {
    SubConvolution part = {filter, whole.algorithm};
    for (int i = 0; i < 3; ++i) {
      part.taps[i].resize(filter.axis(i).kernel);
      std::iota(part.taps[i].begin(), part.taps[i].end(), 0);
    }
    return {part};
  }
  const bool ragged = filter.group_outputs < kNarrowChannels;
  const std::vector<Run> rows = RunsOf(filter.y, ragged);
  const std::vector<Run> columns = RunsOf(filter.x, ragged);
  std::vector<SubConvolution> parts;
  for (const Run& z : RunsOf(filter.z, ragged)) {
    for (const Run& y : rows) {
      for (const Run& x : columns) AddParts(whole, z, y, x, parts);
    }
  }
  const auto products = [](const SubConvolution& part) {
    const ConvFilter& own = part.filter;
    return part.taps[0].empty() ? 0 : own.depth() * own.out_channels();
  };
  std::iter_swap(parts.begin(), std::ranges::max_element(parts, {}, products));
  return parts;
}

absl::StatusOr<Tensor> WeightsOf(const SubConvolution& part,
                                 const ConvolutionGeometry& whole,
                                 const ConstTensorView& weights) {
  const Shape shape = {part.filter.out_channels(), part.filter.depth()};
  STRIDER_ASSIGN_OR_RETURN(Tensor own,
                           Tensor::Allocate(weights.dtype(), shape));
  if (part.taps[0].empty()) {
    std::memset(own.view().raw_data(), 0, shape[0] * SizeOf(own.dtype()));
  } else if (own.dtype() == DType::kFloat32) {
    GatherWeights(part, whole, weights, own.data<float>());
  } else {
    GatherWeights(part, whole, weights, own.data<int8_t>());
  }
  return own;
}

}  // namespace strider::internal
