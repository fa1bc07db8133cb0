// Where the windows of a pooling lie along the height or the width, for floats
// and bytes, on any device. The options have been checked.

#ifndef STRIDER_OPS_NN_CPU_POOL_AXIS_H_
#define STRIDER_OPS_NN_CPU_POOL_AXIS_H_

#include <algorithm>
#include <cstdint>

#include "strider/core/arithmetic.h"

namespace strider::internal {

// The inputs under a pooling window, along one axis.
struct PoolWindow {
  int64_t offset;
  int64_t taps;
  int64_t counted;  // This axis's factor of an average's divisor.
};

// Its methods are constexpr so that a GPU can call them.
struct PoolAxis {
  // `step` is the input's stride along this axis.
  constexpr PoolWindow Window(int64_t index, int64_t step) const {
    if (adaptive) {
      const auto scaled = [&](int64_t i) { return __int128{i} * input; };
      const auto first = static_cast<int64_t>(scaled(index) / output);
      const auto end =
          static_cast<int64_t>((scaled(index + 1) + output - 1) / output);
      return {first * step, end - first, end - first};
    }
    const int64_t start = index * stride - before;
    if (start >= 0 && start + (kernel - 1) * dilation < input) {
      return {start * step, kernel, kernel};
    }
    const auto taps_below = [&](int64_t limit) {
      const int64_t distance = std::max<int64_t>(0, limit - start);
      return std::min(kernel,
                      dilation == 1 ? distance : CeilDiv(distance, dilation));
    };
    const int64_t skipped = taps_below(0);
    const int64_t taps = taps_below(input) - skipped;
    return {taps == 0 ? 0 : (start + skipped * dilation) * step, taps,
            count_padding ? taps_below(input + after) : taps};
  }

  // The step between a window's taps. No two are further apart than the input.
  constexpr int64_t TapStep(int64_t step) const {
    return std::min(dilation, input) * step;
  }

  int64_t input;
  int64_t output = 0;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;
  bool count_padding = false;
  bool adaptive = false;  // Then only `input` and `output` count.
};

struct PoolGeometry {
  PoolAxis y;
  PoolAxis x;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_NN_CPU_POOL_AXIS_H_
