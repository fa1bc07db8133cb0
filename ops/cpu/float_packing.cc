#include "strider/ops/cpu/float_packing.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/core/transpose.h"

namespace strider::internal {
namespace {

template <typename T>
auto Reader(const ConvFilter& filter, const T* weights) {
  return [weights, depth = filter.depth()](int64_t channel, int64_t index) {
    return weights[channel * depth + index];
  };
}

// Of the bfloat16s that add up to `weight`, each the nearest to what is left.
uint16_t Bfloat16Part(float weight, int plane) {
  const auto nearest = [](float x) {
    return std::bit_cast<float>((std::bit_cast<uint32_t>(x) + 0x8000) &
                                0xffff0000);
  };
  if (plane > 0) weight -= nearest(weight);
  if (plane > 1) weight -= nearest(weight);
  return static_cast<uint16_t>(std::bit_cast<uint32_t>(nearest(weight)) >> 16);
}

// With one float a step, a panel is its channels' weights, transposed.
absl::StatusOr<PackedFilter> PackTransposed(const ConvFilter& filter,
                                            PanelLayout layout,
                                            const float* weights) {
  STRIDER_ASSIGN_OR_RETURN(PackedFilter packed,
                           PackedFilter::Zeros(std::move(layout)));
  for (const Panel& panel : packed.layout.panels) {
    Transpose(sizeof(float), panel.channels, filter.depth(),
              weights + panel.first_channel * filter.depth(), filter.depth(),
              packed.PanelWeights<float>(panel), panel.width);
  }
  return packed;
}

// Returns what an integer stands for. No weight becomes zero, so that an
// infinite input meets the same signs as in float32.
float ScaleBlock(absl::Span<const float> weights, int16_t* to) {
  double squares = 0;
  float largest = 0;
  for (const float weight : weights) {
    squares += double{weight} * weight;
    largest = std::max(largest, std::abs(weight));
  }
  const float scale =
      std::max({static_cast<float>(std::sqrt(squares)) / kWeightNorm,
                largest / kInputNorm, std::numeric_limits<float>::min()});
  for (const float weight : weights) {
    const auto size =
        static_cast<int32_t>(std::lrint(std::abs(weight) / scale));
    const int32_t kept = std::max(size, weight != 0 ? 1 : 0);
    *to++ = static_cast<int16_t>(weight < 0 ? -kept : kept);
  }
  return scale;
}

absl::StatusOr<PackedFilter> PackScaled(const ConvFilter& filter,
                                        const GemmMethod& method,
                                        const float* weights) {
  const Depth depth(filter, method);
  const int64_t count = filter.out_channels() * filter.depth();
  const int64_t blocks = filter.taps() * depth.blocks;  // Of a channel.
  STRIDER_ASSIGN_OR_RETURN(Buffer integers,
                           Buffer::Allocate(count * sizeof(int16_t)));
  STRIDER_ASSIGN_OR_RETURN(
      Buffer scales,
      Buffer::Allocate(filter.out_channels() * blocks * sizeof(float)));
  auto* next = scales.data<float>();
  for (int64_t tap = 0; tap < count; tap += depth.inputs) {
    for (int64_t c = 0; c < depth.inputs; c += depth.block_elements) {
      const size_t size = std::min(depth.block_elements, depth.inputs - c);
      *next++ = ScaleBlock({weights + tap + c, size},
                           integers.data<int16_t>() + tap + c);
    }
  }
  const auto weight = Reader(filter, integers.data<int16_t>());
  const auto scale = [&](int64_t channel, int64_t block) {
    return scales.data<float>()[channel * blocks + block];
  };
  if (method.kernels->planes == 1) {
    return PackGemm<int16_t>(
        filter, method, weight,
        [](int16_t value, int /*plane*/) { return value; }, scale);
  }
  return PackGemm<uint8_t>(
      filter, method, weight,
      [](int16_t value, int plane) {
        return static_cast<uint8_t>(value >> 8 * plane);
      },
      scale);
}

}  // namespace

bool CanBeCut(absl::Span<const float> weights) {
  // As integers, the sizes keep their order, and NaN is above them all.
  int32_t largest = 0;
  for (const float weight : weights)
    largest = std::max(largest, std::bit_cast<int32_t>(weight) & 0x7fffffff);
  const auto size = std::bit_cast<float>(largest);
  return size >= 0x1p-40F && size <= 0x1p40F;
}

absl::StatusOr<PackedFilter> PackFloats(const ConvFilter& filter,
                                        const GemmMethod& method,
                                        const float* weights) {
  if (method.kernels->scaled) return PackScaled(filter, method, weights);
  if (method.kernels->planes == 1) {
    PanelLayout layout = PanelLayout::ForGemm(filter, method);
    if (layout.depth.step_bytes == sizeof(float) && layout.strip_bytes == 0 &&
        layout.depth.k_steps() == filter.depth() && !method.banded) {
      return PackTransposed(filter, std::move(layout), weights);
    }
    return PackGemm<float>(filter, method, Reader(filter, weights));
  }
  return PackGemm<uint16_t>(
      filter, method, Reader(filter, weights),
      [](float weight, int plane) { return Bfloat16Part(weight, plane); },
      [](int64_t /*channel*/, int64_t /*block*/) { return 1.0F; });
}

absl::StatusOr<PackedFilter> PackFloats(const ConvFilter& filter,
                                        const LanewiseKernels& kernels,
                                        const float* weights) {
  return PackLanewise<float>(filter, kernels, Reader(filter, weights));
}

}  // namespace strider::internal
