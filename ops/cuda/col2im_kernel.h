// The second half of a transposed convolution. A 1x1 convolution has multiplied
// each input pixel by every tap, and each output adds up the products that fall
// on it.

#ifndef STRIDER_OPS_CUDA_COL2IM_KERNEL_H_
#define STRIDER_OPS_CUDA_COL2IM_KERNEL_H_

#include <cstdint>

#include "strider/core/cuda/kernel.h"
#include "strider/ops/cuda/map_kernel.h"

namespace strider::cuda {

struct Col2ImKernel {
  struct Axis {
    // The input whose `tap` falls on that output, or -1.
    STRIDER_DEVICE int64_t Source(int64_t at, int64_t tap) const {
      const int64_t distance = at + pad - tap * dilation;
      return distance >= 0 && distance % stride == 0 &&
                     distance / stride < input
                 ? distance / stride
                 : -1;
    }

    int64_t input;
    int64_t output;
    int64_t kernel;
    int64_t stride;
    int64_t dilation;
    int64_t pad;
  };

  template <typename Block>
  STRIDER_DEVICE void Run(Block& block) const {
    ForEachIndex(block, count, [&](auto index) {
      const bool channels_last = output_strides.channel == 1;
      int64_t c = channels_last ? TakeDigit(index, channels) : 0;
      const int64_t column = TakeDigit(index, x.output);
      const int64_t row = TakeDigit(index, y.output);
      if (!channels_last) c = TakeDigit(index, channels);
      float sum = 0;
      for (int64_t r = 0; r < y.kernel; ++r) {
        const int64_t from_row = y.Source(row, r);
        for (int64_t s = 0; from_row >= 0 && s < x.kernel; ++s) {
          const int64_t from_column = x.Source(column, s);
          if (from_column < 0) continue;
          sum += block.Load(
              products + product_strides.At(index,
                                            (c * y.kernel + r) * x.kernel + s,
                                            from_row, from_column));
        }
      }
      const float addend =
          residual == nullptr
              ? 0
              : block.Load(residual +
                           residual_strides.At(index, c, row, column));
      block.Store(
          output + output_strides.At(index, c, row, column),
          epilogue(sum, bias == nullptr ? 0 : block.Load(bias + c), addend));
    });
  }

  Axis y;
  Axis x;
  int64_t channels;
  int64_t count;
  const float* products;  // Its channels are [output channel][row][column].
  ImageStrides product_strides;
  Formula epilogue;   // Of the sum, the bias and the residual.
  const float* bias;  // May be null, as may the residual.
  const float* residual;
  ImageStrides residual_strides;
  float* output;
  ImageStrides output_strides;
};

}  // namespace strider::cuda

#endif  // STRIDER_OPS_CUDA_COL2IM_KERNEL_H_
