// The kernel for softmax along one axis. Threads share a long line.

#ifndef STRIDER_OPS_CUDA_SOFTMAX_KERNEL_H_
#define STRIDER_OPS_CUDA_SOFTMAX_KERNEL_H_

#include <cmath>
#include <cstdint>

#include "strider/core/cuda/kernel.h"

namespace strider::cuda {

// Both tensors are {outer, length, inner}, and may be the same.
struct SoftmaxKernel {
  // Of e^(x - largest), so that one pass finds both. NaN or +inf makes it NaN.
  struct Total {
    STRIDER_DEVICE static Total Empty() { return {0, -INFINITY}; }
    STRIDER_DEVICE void Add(const Total& other) {
      if (other.largest > largest) {
        // In a rising line, a float's roundings would multiply up.
        sum =
            sum * exp(static_cast<double>(largest) - other.largest) + other.sum;
        largest = other.largest;
      } else {
        sum += other.sum *
               (other.largest == -INFINITY ? 0 : expf(other.largest - largest));
      }
    }

    double sum;
    float largest;
  };

  template <typename Block>
  STRIDER_DEVICE void Run(Block& block) const {
    const auto each_element = [&](int64_t line, int share, auto visit) {
      const int64_t first = line / inner * length * inner + line % inner;
      for (int64_t i = share; i < length; i += kBlockThreads / lanes)
        visit(first + i * inner, block.Load(input + first + i * inner));
    };
    ReduceByLane<Total>(
        block, lanes, lines,
        [&](int64_t line, int share) {
          Total total = Total::Empty();
          each_element(line, share, [&](int64_t /*at*/, float x) {
            total.Add({x == INFINITY ? NAN : 1, x});
          });
          return total;
        },
        [&](int64_t line, int share, const Total& total) {
          const auto scale = static_cast<float>(1 / total.sum);
          each_element(line, share, [&](int64_t at, float x) {
            block.Store(output + at, expf(x - total.largest) * scale);
          });
        });
  }

  const float* input;
  float* output;
  int64_t lines;  // outer times inner
  int64_t length;
  int64_t inner;
  int lanes;
};

}  // namespace strider::cuda

#endif  // STRIDER_OPS_CUDA_SOFTMAX_KERNEL_H_
