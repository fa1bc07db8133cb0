// The kernels that only direct convolution has. Plain data, like gemm/kernel.h.

#ifndef STRIDER_OPS_CPU_DIRECT_KERNELS_H_
#define STRIDER_OPS_CPU_DIRECT_KERNELS_H_

#include <cstddef>
#include <cstdint>

#include "strider/ops/cpu/gemm/kernel.h"

namespace strider::internal {

// One row of a lanewise convolution's output.
struct SlidingRow {
  const std::byte* input;  // Column 0, to which the kernel rows' offsets add.
  const int32_t* kernel_row_offsets;
  int64_t kernel_rows;
  const std::byte* weights;  // [vector][kernel row][tap][lane]
  Destination destination;
};

// Some such rows. Operands are whole lanes, and columns outside the input are
// skipped. A "kernel row" is any line of taps along the width.
struct SlidingArgs {
  const SlidingRow* rows;
  int64_t row_count;

  int64_t columns;
  int64_t column_step;
  int64_t first_column;  // Of the first pixel's window; negative in padding.
  int64_t pixels;
  int64_t taps;  // These three are along the width, and count columns.
  int64_t stride;
  int64_t dilation;

  int64_t first_channel;
  int64_t channels;
  int64_t vector_step;     // From one vector of channels to the next.
  int64_t vector_weights;  // Likewise.
  const EpilogueArgs* epilogue;
};

using SlidingKernel = void (*)(const SlidingArgs& args);

struct SlidingKernels {
  // Widths 1, 3, 5, 7; strides 1, 2; no dilation. Those for integers may read
  // this many columns past the last, and must need no padding.
  static constexpr int64_t kOverread = 16;
  SlidingKernel by_width_and_stride[4][2];
  SlidingKernel any;
};

// Puts the bytes of several rows into the lanes of one, as operands.
struct InterleaveArgs {
  const std::byte* from[kLaneBytes];
  int64_t from_steps[kLaneBytes];
  std::byte* to;
  int64_t to_step;
  int64_t pixels;
  int64_t channels;
  uint8_t flip;  // As in ConvertArgs.
  uint8_t zero_point;
};

// For groups too small to fill a vector. A lane is an output channel, whatever
// its group, and a panel is one vector.
struct LanewiseKernels {
  Isa isa;
  const char* suffix;  // Of the kernel's name.
  int lanes;
  // For integers, a lane holds one channel of this many rows, so that a dot
  // product takes several taps at once.
  int rows_per_lane = 1;
  void (*interleave)(const InterleaveArgs& args);

  Converter copy;
  // Makes a vector for each input of a group, where each lane has its group's.
  Converter spread;
  SlidingKernels sliding;
  // For stride 1, where a lane holds two adjacent columns. Columns and taps
  // count lanes, and odd pixels take the second half of each vector's weights.
  // Null unless rows_per_lane is 2.
  SlidingKernel paired_columns;

  // For floats, in groups of 2, 4 or 8 inputs and as many outputs, these need
  // no spreading. Null if a group is longer than a vector. A k-step is a tap.
  // Weights: [tap][d][lane], where entry (d, c) takes input channel c to output
  // channel c ^ d. A group of 8 has two such arrays: d from 4 to 7, then 0
  // to 3.
  Kernel by_log2_group[4];
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_KERNELS_H_
