// The kernel for pooling, as ops/nn/pool.h defines it: a thread for each
// output.

#ifndef STRIDER_OPS_CUDA_POOL_KERNEL_H_
#define STRIDER_OPS_CUDA_POOL_KERNEL_H_

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "strider/core/cuda/kernel.h"

namespace strider::cuda {

// The windows along the height or the width.
struct PoolAxis {
  // The inputs at first, first + dilation and so on, below end.
  struct Window {
    int64_t first;
    int64_t end;
    int64_t divisor;  // Of an average.
  };

  STRIDER_DEVICE Window At(int64_t index) const {
    if (adaptive) {
      const int64_t first = index * input / output;
      const int64_t end = ((index + 1) * input + output - 1) / output;
      return {first, end, end - first};
    }
    const int64_t start = index * stride - before;
    const int64_t skipped = Taps(start, 0);
    const int64_t inside = Taps(start, input);
    return {start + skipped * dilation, start + inside * dilation,
            count_padding ? Taps(start, input + after) : inside - skipped};
  }

  // How many taps of the window at `start` lie below `limit`.
  STRIDER_DEVICE int64_t Taps(int64_t start, int64_t limit) const {
    if (limit <= start) return 0;
    return std::min(kernel, dilation == 1 ? limit - start
                                          : (limit - start - 1) / dilation + 1);
  }

  int64_t input = 0;
  int64_t output = 0;
  bool adaptive = false;  // Then the rest keep their defaults.
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;
  bool count_padding = false;
};

struct PoolKernel {
  template <typename Block>
  STRIDER_DEVICE void Run(Block& block) const {
    ForEachIndex(block, count, [&](auto index) {
      const int64_t c = TakeDigit(index, channels);
      const int64_t column = TakeDigit(index, x.output);
      const int64_t row = TakeDigit(index, y.output);
      block.Store(output + output_strides.At(index, c, row, column),
                  Reduce(block, input + input_strides.At(index, c, 0, 0),
                         y.At(row), x.At(column)));
    });
  }

  template <typename Block>
  STRIDER_DEVICE float Reduce(Block& block, const float* plane,
                              PoolAxis::Window rows,
                              PoolAxis::Window columns) const {
    float largest = -INFINITY;
    float sum = 0;
    for (int64_t r = rows.first; r < rows.end; r += y.dilation) {
      float row_sum = 0;  // Summing by rows keeps a large window accurate.
      for (int64_t c = columns.first; c < columns.end; c += x.dilation) {
        const float value = block.Load(plane + input_strides.At(0, 0, r, c));
        if (value > largest || std::isnan(value)) largest = value;
        row_sum += value;
      }
      sum += row_sum;
    }
    if (is_max) return largest;
    const int64_t divisor = rows.divisor * columns.divisor;
    return divisor == 0 ? 0 : sum / static_cast<float>(divisor);
  }

  bool is_max;
  PoolAxis y;
  PoolAxis x;
  int64_t channels;
  int64_t count;
  const float* input;
  ImageStrides input_strides;
  float* output;
  ImageStrides output_strides;
};

}  // namespace strider::cuda

#endif  // STRIDER_OPS_CUDA_POOL_KERNEL_H_
