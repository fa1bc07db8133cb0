// What keeps the schemes within the accuracy bound in float.

#ifndef STRIDER_OPS_CPU_FAST_CONV_FLOAT_ACCURACY_H_
#define STRIDER_OPS_CPU_FAST_CONV_FLOAT_ACCURACY_H_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/fast_conv/schemes.h"

namespace strider::internal {

// How many of a position's products are summed before that sum is added to the
// rest: all of them, or whole vectors of them where the error calls for it.
int64_t RunningSumLength(const Scheme& scheme, const ConvFilter& filter);

// Whether that leaves the scheme's rounding errors small enough.
bool HasShortEnoughSums(const Scheme& scheme, const ConvFilter& filter);

// Winograd's transforms make values up to 2^10 times as large, and others far
// smaller. So that none overflows or loses bits, a tile's inputs and a layer's
// weights are multiplied by these powers of two, given the size of their
// largest. From kLeastUsualSize on, that size makes no difference.
inline constexpr float kLeastUsualSize = 0x1p-40F;
float WinogradInputScale(float largest);
float WinogradWeightScale(float largest);

// Of `count` floats that are `step` apart. NaN counts as the largest.
inline float LargestSize(const float* values, int64_t count, int64_t step = 1) {
  // As integers, the sizes keep their order.
  int32_t largest = 0;
  for (int64_t i = 0; i < count; ++i)
    largest = std::max(largest,
                       std::bit_cast<int32_t>(values[i * step]) & 0x7fffffff);
  return std::bit_cast<float>(largest);
}

// Strassen adds different channels, so a large one would drown a small one.
// Divided by these powers of two, every row and column of the weights has a
// mean magnitude near 1. A channel whose weights are all zero gets 0.
struct Balance {
  // `weights` is {outputs, inputs}. Null if some are not finite, or if a
  // channel is left with many that are tiny, as in a sparse or block matrix:
  // its outputs would get the rounding errors of inputs that they hardly read.
  static std::optional<Balance> Of(const float* weights, int64_t outputs,
                                   int64_t inputs);

  // 0 for 0.
  static std::vector<double> Reciprocals(const std::vector<float>& scales);

  std::vector<float> of_input;
  std::vector<float> of_output;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_FAST_CONV_FLOAT_ACCURACY_H_
