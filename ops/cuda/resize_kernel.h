// The kernel for Resize: a thread for each output, which applies the taps of
// ops/nn/cpu/resample.h along all the axes at once.

#ifndef STRIDER_OPS_CUDA_RESIZE_KERNEL_H_
#define STRIDER_OPS_CUDA_RESIZE_KERNEL_H_

#include <cstdint>

#include "strider/core/cuda/kernel.h"

namespace strider::cuda {

struct ResizeKernel {
  static constexpr int kMaxRank = 8;

  // As AxisTaps.
  struct Axis {
    int64_t size;  // Of the output.
    int64_t taps;
    int64_t begin;
    int64_t end;
    const int32_t* first;
    const float* weights;
    int64_t input_stride;
    int64_t output_stride;
  };

  template <typename Block>
  STRIDER_DEVICE void Run(Block& block) const {
    ForEachIndex(block, count, [&](auto index) {
      int64_t at[kMaxRank];
      int64_t to = 0;
      bool inside = true;
      for (int a = 0; a < rank; ++a) {
        at[a] = TakeDigit(index, axes[a].size);
        to += at[a] * axes[a].output_stride;
        inside &= at[a] >= axes[a].begin && at[a] < axes[a].end;
      }
      block.Store(output + to, inside ? Blend(block, at) : extrapolation_value);
    });
  }

  template <typename Block>
  STRIDER_DEVICE float Blend(Block& block, const int64_t* at) const {
    const float* corner = input;
    int64_t taps = 1;
    for (int a = 0; a < rank; ++a) {
      corner += block.Load(axes[a].first + at[a]) * axes[a].input_stride;
      taps *= axes[a].taps;
    }
    double sum = -0.0;  // To which a lone -0 adds as itself.
    for (int64_t i = 0; i < taps; ++i) {
      const float* from = corner;
      float weight = 1;
      for (int64_t a = 0, rest = i; a < rank; ++a) {
        const int64_t tap = TakeDigit(rest, axes[a].taps);
        weight *= block.Load(axes[a].weights + tap * axes[a].size + at[a]);
        from += tap * axes[a].input_stride;
      }
      if (weight != 0) sum += weight * block.Load(from);
    }
    return static_cast<float>(sum);
  }

  const float* input;
  float* output;
  int64_t count;
  float extrapolation_value;
  int rank;
  Axis axes[kMaxRank];  // The output's densest first.
};

}  // namespace strider::cuda

#endif  // STRIDER_OPS_CUDA_RESIZE_KERNEL_H_
