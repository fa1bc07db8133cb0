#include "strider/ops/cpu/float_packing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/core/transpose.h"
#include "strider/ops/cpu/fast_conv/float_accuracy.h"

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

double NormOf(absl::Span<const float> weights) {
  double squares = 0;
  for (const float weight : weights) squares += double{weight} * weight;
  return std::sqrt(squares);
}

// These two write one block, and return its trailer.

// No weight becomes zero, so that an infinite input meets the same signs as in
// float32.
std::array<float, 1> ScaleBlock(absl::Span<const float> weights, int16_t* to) {
  float largest = 0;
  for (const float weight : weights)
    largest = std::max(largest, std::abs(weight));
  const float scale =
      std::max({static_cast<float>(NormOf(weights)) / kWeightNorm,
                largest / kInputNorm, std::numeric_limits<float>::min()});
  for (const float weight : weights) {
    const auto size =
        static_cast<int32_t>(std::lrint(std::abs(weight) / scale));
    const int32_t kept = std::max(size, weight != 0 ? 1 : 0);
    *to++ = static_cast<int16_t>(weight < 0 ? -kept : kept);
  }
  return {scale};
}

// See gemm/inner_product_tile.h.
std::array<float, 2> ScaleBlock(absl::Span<const float> weights, float* to) {
  const double norm = NormOf(weights);
  const double least = kLargeWeight * norm / std::sqrt(weights.size());
  const int64_t small = std::ranges::count_if(
      weights, [&](float weight) { return std::abs(weight) < least; });
  const bool suits = norm >= 0x1p-40 && norm <= 0x1p40 &&
                     small * kSmallWeightsOneIn <= std::ssize(weights);
  const float scale =
      std::isnormal(norm)
          ? std::ldexp(1.0F, std::clamp(std::ilogb(norm * std::numbers::sqrt2),
                                        -120, 120))
          : 1;
  double terms = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    to[i] = (i % 6 == 4 ? -weights[i] : weights[i]) / scale;
    if (i % 3 == 1) terms += double{to[i - 1]} * to[i];
  }
  return {scale, suits ? static_cast<float>(terms) : NAN};
}

// Each weight is a T, or its planes are Parts.
template <typename T, typename Part = T>
absl::StatusOr<PackedFilter> PackScaled(const ConvFilter& filter,
                                        const GemmMethod& method,
                                        const float* weights) {
  const Depth depth(filter, method);
  const int64_t count = filter.out_channels() * filter.depth();
  // Of a channel.
  const int64_t trailing = filter.taps() * depth.blocks * depth.trailer_steps;
  STRIDER_ASSIGN_OR_RETURN(Buffer values, Buffer::Allocate(count * sizeof(T)));
  STRIDER_ASSIGN_OR_RETURN(
      Buffer trailers,
      Buffer::Allocate(filter.out_channels() * trailing * sizeof(float)));
  auto* next = trailers.data<float>();
  for (int64_t tap = 0; tap < count; tap += depth.inputs) {
    for (int64_t c = 0; c < depth.inputs; c += depth.block_elements) {
      const size_t size = std::min(depth.block_elements, depth.inputs - c);
      for (const float value :
           ScaleBlock({weights + tap + c, size}, values.data<T>() + tap + c))
        *next++ = value;
    }
  }
  return PackGemm<Part>(
      filter, method, Reader(filter, values.data<T>()),
      [](T value, int plane) {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): a float may be one part.
        return std::bit_cast<std::array<Part, sizeof(T) / sizeof(Part)>>(
            value)[plane];
      },
      [&](int64_t channel, int64_t i) {
        return trailers.data<float>()[channel * trailing + i];
      });
}

}  // namespace

bool CanBeCut(absl::Span<const float> weights) {
  const float size = LargestSize(weights.data(), std::ssize(weights));
  return size >= 0x1p-40F && size <= 0x1p40F;
}

absl::StatusOr<PackedFilter> PackFloats(const ConvFilter& filter,
                                        const GemmMethod& method,
                                        const float* weights) {
  if (method.kernels->scaled) {
    const auto pack =
        method.kernels->element_bytes == sizeof(float) ? PackScaled<float>
        : method.kernels->planes == 1                  ? PackScaled<int16_t>
                                      : PackScaled<int16_t, uint8_t>;
    return pack(filter, method, weights);
  }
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
      [](int64_t /*channel*/, int64_t /*i*/) { return 1.0F; });
}

absl::StatusOr<PackedFilter> PackFloats(const ConvFilter& filter,
                                        const LanewiseKernels& kernels,
                                        const float* weights) {
  return PackLanewise<float>(filter, kernels, Reader(filter, weights));
}

}  // namespace strider::internal
