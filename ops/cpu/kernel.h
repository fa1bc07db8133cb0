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

// The input of one output pixel: rows x columns runs of `words` words.
struct Window {
  int64_t rows;
  int64_t row_step;  // Bytes, as are all steps.
  int64_t columns;
  int64_t column_step;
  int64_t words;
};

// A few consecutive output pixels, by one panel of output channels.
struct KernelArgs {
  Window window;
  const std::byte* input;
  const int64_t* window_offsets;  // Bytes from `input`, for each pixel.
  int64_t pixels;

  const std::byte* weights;
  int64_t first_channel;
  int64_t channels;  // Leaves less than one of the panel's vectors empty.

  // At the first pixel and channel. The residual may be null, or the output.
  std::byte* output;
  const std::byte* residual;
  int64_t output_step;   // From pixel to pixel, for both.
  const void* epilogue;  // Of the type that the kernel's table names.
};

using Kernel = void (*)(const KernelArgs& args);

// One kernel for each width of panel.
struct KernelFamily {
  int lanes;
  int best_vectors;
  int max_vectors;
  Kernel by_vectors[kMaxPanelVectors];  // The first has one vector.
};

// Kernels that broadcast each input word to a panel of one group's channels,
// like a matrix product. Weights: [window row][column][word][panel channel].
using GemmKernels = KernelFamily;

// Float kernels for groups too small to fill a vector, whose lanes therefore
// hold several groups. Input and output have the same channels, in groups of
// 1, 2, 4 or 8. Weights: [window row][column][d][panel channel], where entry
// (d, c) takes input channel c ^ (d & 4) to output channel c ^ (d & 3).
struct LanewiseKernels {
  KernelFamily by_log2_group[4];  // max_vectors is 0 if a vector is too short.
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
