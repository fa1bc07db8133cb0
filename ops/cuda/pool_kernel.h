// The kernel for pooling, as ops/nn/pool.h defines it: a thread for each
// output.

#ifndef STRIDER_OPS_CUDA_POOL_KERNEL_H_
#define STRIDER_OPS_CUDA_POOL_KERNEL_H_

#include <cmath>
#include <cstdint>

#include "strider/core/cuda/kernel.h"
#include "strider/ops/nn/cpu/pool_axis.h"

namespace strider::cuda {

struct PoolKernel {
  template <typename Block>
  STRIDER_DEVICE void Run(Block& block) const {
    ForEachIndex(block, count, [&](auto index) {
      const int64_t c = TakeDigit(index, channels);
      const int64_t column = TakeDigit(index, x.output);
      const int64_t row = TakeDigit(index, y.output);
      block.Store(output + output_strides.At(index, c, row, column),
                  Reduce(block, input + input_strides.At(index, c, 0, 0),
                         y.Window(row, 1), x.Window(column, 1)));
    });
  }

  template <typename Block>
  STRIDER_DEVICE float Reduce(Block& block, const float* plane,
                              internal::PoolWindow rows,
                              internal::PoolWindow columns) const {
    float largest = -INFINITY;
    float sum = 0;
    for (int64_t i = 0; i < rows.taps; ++i) {
      const int64_t r = rows.offset + i * y.dilation;
      float row_sum = 0;  // Summing by rows keeps a large window accurate.
      for (int64_t j = 0; j < columns.taps; ++j) {
        const int64_t c = columns.offset + j * x.dilation;
        const float value = block.Load(plane + input_strides.At(0, 0, r, c));
        if (value > largest || std::isnan(value)) largest = value;
        row_sum += value;
      }
      sum += row_sum;
    }
    if (is_max) return largest;
    const int64_t divisor = rows.counted * columns.counted;
    return divisor == 0 ? 0 : sum / static_cast<float>(divisor);
  }

  bool is_max;
  internal::PoolAxis y;
  internal::PoolAxis x;
  int64_t channels;
  int64_t count;
  const float* input;
  ImageStrides input_strides;
  float* output;
  ImageStrides output_strides;
};

}  // namespace strider::cuda

#endif  // STRIDER_OPS_CUDA_POOL_KERNEL_H_
