// The contract between the planning code, which has no SIMD in it, and the
// microkernels, which are compiled once per instruction set. Plain data only.
//
// A microkernel goes through the depth of a product in k-steps. Each multiplies
// 32-bit lanes: one float, two int16s or four bytes, so one register tile
// serves every type.

#ifndef STRIDER_OPS_CPU_GEMM_KERNEL_H_
#define STRIDER_OPS_CPU_GEMM_KERNEL_H_

#include <cstddef>
#include <cstdint>

#include "strider/ops/cpu/gemm/epilogue_args.h"

namespace strider::internal {

inline constexpr int64_t kLaneBytes = 4;
inline constexpr int kMaxLanes = 16;
inline constexpr int kMaxPanelVectors = 4;

// Where the results for some evenly spaced rows go.
struct Destination {
  std::byte* output;
  const std::byte* residual;  // May be null, or the output.
  int64_t step;               // From row to row. Bytes, as are all steps.
};

// Memory that a kernel prefetches, a little with each k-step, for a later call.
struct PrefetchStream {
  const std::byte* start;
  int64_t bytes_per_row;
  int64_t bytes_per_k_step;  // 0 for none.
};

// Some rows of a product (a convolution's output pixels), by one panel of its
// columns (output channels). Step k of row r reads the lane at
// input + row_offsets[r] + k_offsets[k]. That is im2col without the copy, so no
// kernel knows of strides, dilation, transposition or the filter's size.
struct KernelArgs {
  const std::byte* input;
  const int64_t* row_offsets;
  int64_t rows;
  const int32_t* k_offsets;
  int64_t k_steps;
  // The k-steps to take once more, with the weights that follow the others.
  const int32_t* extra_steps;
  int64_t extra_step_count;
  PrefetchStream ahead;

  const std::byte* weights;  // [k-step][panel channel]
  int64_t panel_step;        // For a kernel that takes several panels at once.
  int64_t first_channel;
  int64_t channels;

  Destination destination;  // At the first row and channel.
  const EpilogueArgs* epilogue;
};

using Kernel = void (*)(const KernelArgs& args);

// For convolution, whose panels are packed as wide as a register tile.
struct GemmKernels {
  int lanes;
  int best_vectors;  // In a panel.
  int max_vectors;
  double cycles_per_k_step;             // For each vector of sums, roughly.
  Kernel by_vectors[kMaxPanelVectors];  // The first has one vector.
};

// For MatMul and Linear, whose panels are this wide on every instruction set: a
// cache line for each k-step. A register tile may span several.
inline constexpr int64_t kMatMulPanelWidth = 16;

struct MatMulKernel {
  Kernel run;
  int64_t panels;
  int64_t max_rows;  // With more, a narrower tile is faster. 0 if it is absent.
};

struct MatMulKernels {
  MatMulKernel widest_first[3];
};

// Runs any number of such panels, with the widest tiles that suit. The output
// is float.
void RunMatMul(const MatMulKernels& kernels, const KernelArgs& args);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_GEMM_KERNEL_H_
