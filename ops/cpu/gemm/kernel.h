// The contract between the planning code, which has no SIMD in it, and the
// microkernels, which are compiled once per instruction set. Plain data only.
//
// A microkernel goes through the depth of a product in k-steps. Each multiplies
// 32-bit lanes: one float, two int16s or four bytes, so one register tile
// serves every type. AMX's k-steps, and those of dot products, take many lanes.

#ifndef STRIDER_OPS_CPU_GEMM_KERNEL_H_
#define STRIDER_OPS_CPU_GEMM_KERNEL_H_

#include <cstddef>
#include <cstdint>

#include "strider/core/isa_enum.h"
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

  // Only for kernels that are not plain; see GemmKernels.
  int64_t step_bytes;   // Of a row, in one k-step.
  int64_t plane_step;   // From one plane of the input to the next.
  int64_t block_steps;  // In a scaled block, without those of its trailer.
  // AMX reads 16 rows that are this far apart, whether or not they are wanted,
  // but none beyond the offset `last_row`.
  int64_t row_step;
  int64_t last_row;

  const std::byte* weights;  // [strip][k-step][plane][lane][strip channel]
  int64_t strip_step;        // For a kernel that takes several strips at once.
  int64_t first_channel;
  int64_t channels;

  Destination destination;  // At the first row and channel.
  const EpilogueArgs* epilogue;
};

using Kernel = void (*)(const KernelArgs& args);

// Converts `rows` rows of `count` elements to what a kernel reads.
struct ConvertArgs {
  const std::byte* from;
  int64_t from_step;
  std::byte* to;
  int64_t to_step;
  int64_t rows;
  int64_t count;
  int64_t padded_count;  // Floats are followed by zeros, up to this many.
  int64_t plane_step;
  // For bytes, the result is (byte ^ flip) - zero_point.
  uint8_t flip;
  uint8_t zero_point;
  // For LanewiseKernels::spread: the vector's first lane is output `phase` of
  // the row's first group.
  int64_t group_inputs;
  int64_t group_outputs;
  int64_t phase;
};

using Converter = void (*)(const ConvertArgs& args);

// The channels of a scaled block, at most. With more, the rounding errors could
// pass 1e-3 of the norms' product.
inline constexpr int64_t kMaxBlockDepth = 1024;
// The L2 norms to which a block's inputs and weights are scaled. Rounding adds
// at most sqrt(kMaxBlockDepth) to each, and by Cauchy and Schwarz no sum of
// products is greater than the norms' product.
inline constexpr float kInputNorm = 32700;
inline constexpr float kWeightNorm = 65000;
static_assert((kInputNorm + 40) * (kWeightNorm + 40) < 0x1p31 &&
              kMaxBlockDepth <= int64_t{32} * 32);

// The inner-product identity rounds in proportion to a block's norms, not to
// its products. So it needs an eighth of the products to be of two large
// factors: large against the root of their block's mean square.
inline constexpr float kLargeInput = 1.0F / 4;
inline constexpr int64_t kLargeInputsOneIn = 4;  // At least.
inline constexpr float kLargeWeight = 1.0F / 32;
inline constexpr int64_t kSmallWeightsOneIn = 8;  // At most.

inline constexpr int64_t kMaxAmxStrips = 16;  // In a panel.

// One arithmetic of direct convolution, and how it wants its operands.
struct GemmKernels {
  enum class Family {
    kRegisters,  // A panel is one strip, as wide as a register tile.
    kDots,       // Lanes run along the depth, and a strip is one channel.
    kAmx,        // A strip is a tile's 16 channels.
  };

  Family family;
  Isa isa;
  const char* suffix;  // Of the kernel's name.
  int lanes;           // The channels of a "vector" below.
  int best_vectors;    // In a panel.
  int max_vectors;
  double cycles_per_k_step;             // For each vector of sums, roughly.
  Kernel by_vectors[kMaxPanelVectors];  // The first has one vector.

  int element_bytes;
  int step_bytes = kLaneBytes;  // At most.
  int planes = 1;               // The parts into which each value is cut.
  // If so, each pixel's channels are in blocks, and after a block's values
  // comes a trailer of floats, the first of which they are multiples of.
  // Weights have theirs likewise, so each is a k-step of its own.
  bool scaled = false;
  int trailer_steps = 1;
  int turn_steps = 2;  // A scaled block is whole turns of the kernel's loop.

  Converter convert;
  double convert_cycles = 0;  // For each vector of floats, beyond a copy's.
};

// For MatMul and Linear, whose panels are this wide on every instruction set: a
// cache line for each k-step. A register tile may span several, as its strips.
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
