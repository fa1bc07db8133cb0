// The contract between the planning code, which has no SIMD in it, and the
// kernels, which are compiled once per instruction set. Plain data only.
//
// Kernels multiply 32-bit words. A word is one float, two int16s or four int8s,
// so one kernel shape serves every type.

#ifndef STRIDER_OPS_CPU_KERNEL_H_
#define STRIDER_OPS_CPU_KERNEL_H_

#include <cstddef>
#include <cstdint>

namespace strider::internal {

inline constexpr int64_t kWordBytes = 4;
inline constexpr int kMaxLanes = 16;
inline constexpr int kMaxPanelVectors = 4;

// Where the results for some evenly spaced pixels go.
struct Destination {
  std::byte* output;
  const std::byte* residual;  // May be null, or the output.
  int64_t step;               // From pixel to pixel. Bytes, as are all steps.
};

// Memory that a kernel fetches, a little with each word, for a later call.
struct Lookahead {
  const std::byte* start;
  int64_t pixel_step;
  int64_t word_step;  // 0 for none.
};

// A few consecutive output pixels, by one panel of output channels. Word w of
// pixel p's window is at input + window_offsets[p] + word_offsets[w], so no
// kernel knows of strides, dilation or the kernel's size.
struct KernelArgs {
  const std::byte* input;
  const int64_t* window_offsets;
  int64_t pixels;
  const int32_t* word_offsets;
  int64_t words;
  // Words to take once more, with the weights that follow the others.
  const int32_t* extra_words;
  int64_t extra_word_count;
  Lookahead ahead;

  const std::byte* weights;
  int64_t first_channel;
  int64_t channels;  // Leaves less than one of the panel's vectors empty.

  Destination destination;  // At the first pixel and channel.
  const void* epilogue;     // Of the type that the kernel's table names.
};

using Kernel = void (*)(const KernelArgs& args);

// Kernels that broadcast each input word to a panel of one group's channels,
// like a matrix product. Weights: [word][panel channel].
struct GemmKernels {
  int lanes;
  int best_vectors;  // In a panel.
  int max_vectors;
  double cycles_per_word;               // For each vector of sums, roughly.
  Kernel by_vectors[kMaxPanelVectors];  // The first has one vector.
};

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
  const void* epilogue;
};

// The rows differ only in their pointers and `kernel_rows`.
using SlidingKernel = void (*)(const SlidingRow* rows, int count);

struct SlidingKernels {
  SlidingKernel by_width_and_stride[3][2];  // Widths 3, 5, 7; strides 1, 2.
};

// Float kernels for groups too small to fill a vector, whose lanes therefore
// hold several groups. Input and output have the same channels, in groups of
// 1, 2, 4 or 8. A panel is one vector, and so is a "word" of the window.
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

#endif  // STRIDER_OPS_CPU_KERNEL_H_
