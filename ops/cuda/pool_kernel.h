// The kernel for pooling, as ops/nn/pool.h defines it. Threads share a large
// window.

#ifndef STRIDER_OPS_CUDA_POOL_KERNEL_H_
#define STRIDER_OPS_CUDA_POOL_KERNEL_H_

#include <cmath>
#include <cstdint>

#include "strider/core/cuda/kernel.h"
#include "strider/ops/nn/cpu/pool_axis.h"

namespace strider::cuda {

struct PoolKernel {
  struct Total {
    STRIDER_DEVICE static Total Empty() { return {0, -INFINITY}; }
    STRIDER_DEVICE void Add(const Total& other) {
      sum += other.sum;
      if (other.largest > largest || std::isnan(other.largest))
        largest = other.largest;
    }

    double sum;  // A float would drift over a large window.
    float largest;
  };

  struct Place {
    const float* plane;
    internal::PoolWindow rows;
    internal::PoolWindow columns;
    float* output;
  };

  template <typename Block>
  STRIDER_DEVICE void Run(Block& block) const {
    ReduceByLane<Total>(
        block, lanes, count,
        [&](int64_t index, int share) {
          return Gather(block, PlaceOf(index), share);
        },
        [&](int64_t index, int share, const Total& total) {
          if (share != 0) return;
          const Place place = PlaceOf(index);
          const int64_t divisor = place.rows.counted * place.columns.counted;
          const double mean =
              divisor == 0 ? 0 : total.sum / static_cast<double>(divisor);
          block.Store(place.output,
                      is_max ? total.largest : static_cast<float>(mean));
        });
  }

  // Outputs are counted as the input lies.
  STRIDER_DEVICE Place PlaceOf(int64_t index) const {
    const bool channels_last = input_strides.channel == 1;
    int64_t c = channels_last ? TakeDigit(index, channels) : 0;
    const int64_t column = TakeDigit(index, x.output);
    const int64_t row = TakeDigit(index, y.output);
    if (!channels_last) c = TakeDigit(index, channels);
    return {input + input_strides.At(index, c, 0, 0), y.Window(row, 1),
            x.Window(column, 1),
            output + output_strides.At(index, c, row, column)};
  }

  template <typename Block>
  STRIDER_DEVICE Total Gather(Block& block, const Place& place,
                              int share) const {
    const int64_t width = place.columns.taps;
    Total total = Total::Empty();
    for (int64_t i = share; i < place.rows.taps * width;
         i += kBlockThreads / lanes) {
      const float value = block.Load(
          place.plane +
          input_strides.At(0, 0, place.rows.offset + i / width * y.dilation,
                           place.columns.offset + i % width * x.dilation));
      total.Add({value, value});
    }
    return total;
  }

  bool is_max;
  internal::PoolAxis y;
  internal::PoolAxis x;
  int64_t channels;
  int64_t count;
  int lanes;
  const float* input;
  ImageStrides input_strides;
  float* output;
  ImageStrides output_strides;
};

}  // namespace strider::cuda

#endif  // STRIDER_OPS_CUDA_POOL_KERNEL_H_
