// The kernels that only direct convolution has. Plain data, like gemm/kernel.h.

#ifndef STRIDER_OPS_CPU_DIRECT_KERNELS_H_
#define STRIDER_OPS_CPU_DIRECT_KERNELS_H_

#include <cstddef>
#include <cstdint>

#include "strider/ops/cpu/gemm/kernel.h"

namespace strider::internal {

// One row of a depthwise convolution's output. Weights are as for
// LanewiseKernels.
struct SlidingRow {
  const std::byte* input;  // Column 0 of the first kernel row that is inside.
  int64_t kernel_rows;     // Those that are inside the input.
  int64_t row_step;
  int64_t columns;
  int64_t column_step;
  int64_t first_column;  // Of the first pixel's window; negative in padding.
  uint8_t flip;          // As in ConvertArgs.
  uint8_t zero_point;

  const float* weights;    // At the same row as `input`.
  int64_t vector_weights;  // Floats from one vector of channels to the next.
  int64_t channels;        // Whole vectors.

  int64_t pixels;
  Destination destination;
  const EpilogueArgs* epilogue;
};

// The rows differ only in their pointers and `kernel_rows`.
using SlidingKernel = void (*)(const SlidingRow* rows, int count);

struct SlidingKernels {
  SlidingKernel by_width_and_stride[3][2];  // Widths 3, 5, 7; strides 1, 2.
};

// Float kernels for groups too small to fill a vector, whose lanes therefore
// hold several groups. Input and output have the same channels, in groups of
// 1, 2, 4 or 8. A panel is one vector, and a k-step is a tap.
// Weights: [tap][d][lane], where entry (d, c) takes input channel c to output
// channel c ^ d. A group of 8 has two such arrays: d from 4 to 7, then 0 to 3.
struct LanewiseKernels {
  int lanes;
  Kernel by_log2_group[4];  // Null if a group is longer than a vector.
  SlidingKernels sliding;
};

// Converts `rows` rows of `count` elements to what a kernel reads.
struct ConvertArgs {
  const std::byte* from;
  int64_t from_step;
  std::byte* to;
  int64_t to_step;
  int64_t rows;
  int64_t count;
  // For bytes, the result is (byte ^ flip) - zero_point.
  uint8_t flip;
  uint8_t zero_point;
};

using Converter = void (*)(const ConvertArgs& args);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_KERNELS_H_
