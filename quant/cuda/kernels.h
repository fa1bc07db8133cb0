// The kernels before and after cuDNN in an int8 convolution. cuDNN knows
// neither zero points nor scales per channel, so it only makes the raw sums.

#ifndef STRIDER_QUANT_CUDA_KERNELS_H_
#define STRIDER_QUANT_CUDA_KERNELS_H_

#include <cmath>
#include <cstdint>

#include "strider/core/cuda/kernel.h"

namespace strider::cuda {

// The value of a byte of either 8-bit type, given the least value of that.
STRIDER_DEVICE inline int32_t ValueOf(uint8_t byte, int32_t least) {
  return least < 0 ? static_cast<int8_t>(byte) : byte;
}

// Writes the input channels-last and signed (so uint8 less 128), with its
// padding, and with zeros for the channels that fill up each group.
template <typename T>
struct StageKernel {
  template <typename Block>
  STRIDER_DEVICE void Run(Block& block) const {
    ForEachIndex(block, count, [&](auto index) {
      T* to = staged + index;
      const int64_t member = TakeDigit(index, staged_group_size);
      const int64_t c = TakeDigit(index, groups) * group_size + member;
      const int64_t x = TakeDigit(index, staged_width) - left;
      const int64_t y = TakeDigit(index, staged_height) - top;
      int32_t value = 0;
      if (member < group_size) {
        const bool inside = y >= 0 && y < height && x >= 0 && x < width;
        const int32_t given =
            inside
                ? ValueOf(block.Load(input + strides.At(index, c, y, x)), least)
                : zero_point;
        value = given - least - 128;
      }
      block.Store(to, static_cast<T>(value));
    });
  }

  const uint8_t* input;
  ImageStrides strides;
  int32_t least;
  int32_t zero_point;
  int64_t height;
  int64_t width;
  int64_t top;
  int64_t left;
  int64_t groups;
  int64_t group_size;
  T* staged;
  int64_t staged_height;
  int64_t staged_width;
  int64_t staged_group_size;
  int64_t count;
};

struct ChannelConstants {
  float weight_scale;
  float bias;
  int32_t weight_sum;
};

// From raw sums to bytes, operation by operation as docs/quantization.md says.
struct RequantizeKernel {
  template <typename Block>
  STRIDER_DEVICE void Run(Block& block) const {
    ForEachIndex(block, count, [&](auto index) {
      const int64_t group_start =
          index / static_cast<decltype(index)>(group_size) * staged_group_size;
      const int64_t member = TakeDigit(index, group_size);
      const int64_t c = TakeDigit(index, groups) * group_size + member;
      const int64_t x = TakeDigit(index, width);
      const int64_t y = TakeDigit(index, height);
      const int64_t at = strides.At(index, c, y, x);

      const ChannelConstants channel = block.Load(channels + c);
      const auto sum = static_cast<float>(
          static_cast<int64_t>(block.Load(sums + group_start + member)) -
          int64_t{staged_zero_point} * channel.weight_sum);
      const float p = input_scale * channel.weight_scale;
      const float steps =
          residual == nullptr
              ? (sum + channel.bias / p) * (p / output_scale)
              : (sum * p + channel.bias + Addend(block.Load(residual + at))) /
                    output_scale;
      const float rounded = rintf(fminf(fmaxf(steps, low), high));
      block.Store(output + at,
                  static_cast<uint8_t>(static_cast<int32_t>(rounded) +
                                       output_zero_point));
    });
  }

  STRIDER_DEVICE float Addend(uint8_t byte) const {
    return residual_scale * static_cast<float>(ValueOf(byte, residual_least) -
                                               residual_zero_point);
  }

  const float* sums;  // Whole numbers, channels-last.
  int64_t staged_group_size;
  int32_t staged_zero_point;
  const ChannelConstants* channels;
  float input_scale;

  uint8_t* output;
  ImageStrides strides;  // The residual's too.
  int64_t height;
  int64_t width;
  int64_t groups;
  int64_t group_size;
  int64_t count;
  float output_scale;
  int32_t output_zero_point;
  float low;  // The output's limits, less its zero point.
  float high;

  const uint8_t* residual;  // May be null.
  float residual_scale;
  int32_t residual_zero_point;
  int32_t residual_least;
};

}  // namespace strider::cuda

#endif  // STRIDER_QUANT_CUDA_KERNELS_H_
