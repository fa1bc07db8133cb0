// The kernels of one instruction set, one table for each family of operators:
// KernelsFor<MapKernels>(isa). All steps and offsets count elements.

#ifndef STRIDER_OPS_NN_CPU_KERNELS_H_
#define STRIDER_OPS_NN_CPU_KERNELS_H_

#include <cstdint>

#include "strider/ops/cpu/gemm/epilogue_args.h"
#include "strider/ops/nn/cpu/pool_axis.h"

namespace strider::internal {

// The floats in the widest vector of any instruction set.
inline constexpr int64_t kMostLanes = 16;

// The output, which is operand 0, and up to three inputs.
inline constexpr int kOperands = 4;

// One loop over all the operands. A step of 0 broadcasts.
struct Loop {
  int64_t size = 1;
  int64_t step[kOperands] = {};
};

// Where in each operand something starts.
struct Offsets {
  int64_t of[kOperands] = {};
};

// What one call of a kernel covers.
struct Block {
  Offsets start;
  Loop rows;
  Loop columns;
};

// output = f(inputs), element by element. The output's columns are adjacent.
struct MapArgs {
  float* output;
  const float* inputs[kOperands - 1];
  Function function;  // For `unary`. The others clamp.
  float min;
  float max;
};

using MapKernel = void (*)(const MapArgs&, const Block&);

struct MapKernels {
  MapKernel unary;
  MapKernel binary[8];  // In the order of BinaryOp.
  MapKernel multiply_add;
};

// Each element of a block is the start of a group of inputs that are reduced
// together: `line`, within the `outer_loops` loops at `outer`.
struct GroupArgs {
  float* output;
  const float* input;
  const float* weight;
  const float* bias;
  float epsilon;
  bool centered;  // Whether layer norm subtracts the mean.
  const Loop* outer;
  int64_t outer_loops;
  int64_t lines;  // The product of the outer loops' sizes.
  Loop line;
};

using GroupKernel = void (*)(const GroupArgs&, const Block&);

struct GroupKernels {
  GroupKernel mean;
  GroupKernel layer_norm;
  GroupKernel softmax;
};

// Of the differences between some elements and an origin.
struct Moments {
  double sum;
  double squares;
};

// Adds to the moments of each column.
struct ColumnSumArgs {
  const float* input;
  int64_t row_step;
  int64_t rows;
  int64_t columns;
  const float* origins;
  Moments* moments;
};

// output = clamp((input - mean) * scale + shift). The output's columns are
// adjacent. The three are given for each row, or for each column and padded to
// whole vectors.
struct NormalizeArgs {
  const float* input;
  float* output;
  Loop rows;
  Loop columns;
  bool per_column;
  const float* mean;
  const float* scale;
  const float* shift;
  float low;
  float high;
};

struct GroupNormKernels {
  Moments (*sum_run)(const float* from, int64_t count, double origin);
  void (*sum_columns)(const ColumnSumArgs&);
  void (*normalize)(const NormalizeArgs&);
};

// Neighbouring pixels of one output row, with all their channels.
struct PoolArgs {
  const float* input;
  float* output;
  int64_t channels;
  int64_t input_channel_step;
  int64_t output_channel_step;
  int64_t output_pixel_step;
  int64_t tap_step_y;
  int64_t tap_step_x;
  PoolWindow y;
  const PoolWindow* x;  // One for each pixel.
  int64_t pixels;
  int64_t most_taps_x;
  // If pixels are adjacent on both sides: the run of them whose windows differ
  // only by moving `stride` on. Otherwise an empty run.
  int64_t regular_begin;
  int64_t regular_end;
  int64_t stride;
};

using PoolKernel = void (*)(const PoolArgs&);

struct PoolKernels {
  PoolKernel max;
  PoolKernel average;
};

// Part of an AxisTaps of resample.h. Taps of weight zero are left out.
struct Taps {
  const int32_t* first;
  const float* weights;
  int64_t weight_step;  // From one tap of an output to its next.
  int64_t taps;
  int64_t count;  // Of the outputs.
};

// A byte stands for (byte ^ flip) - zero_point.
struct ByteCoding {
  int32_t flip;
  int32_t zero_point;
};

// Makes dense rows, each `weight` times a weighted sum of the input's rows.
struct BlendArgs {
  const void* input;
  int64_t row_step;
  float* output;
  int64_t length;  // Of a row.
  Taps y;
  ByteCoding coding;
  float weight;
  bool adds;  // To what the output holds.
};

// Makes each pixel a weighted sum of pixels of its row. The input starts at
// `first_pixel`, and a vector may be loaded from any of its elements.
struct StretchArgs {
  const float* input;
  int64_t input_row_step;
  int64_t first_pixel;
  float* output;
  int64_t output_row_step;
  int64_t rows;
  int64_t channels;
  Taps x;
};

// Copies to each pixel the one at its first taps.
struct PickArgs {
  const uint8_t* input;
  int64_t input_row_bytes;
  uint8_t* output;
  int64_t output_row_bytes;
  int64_t pixel_bytes;
  bool words;  // Whether a pixel is one element of four bytes.
  Taps y;
  Taps x;
};

struct ResampleKernels {
  void (*blend)(const BlendArgs&);
  void (*blend_bytes)(const BlendArgs&);
  void (*stretch)(const StretchArgs&);
  // Half to even, with saturation. It too loads whole vectors.
  void (*round)(const float* from, int64_t count, float multiplier,
                ByteCoding coding, uint8_t* to);
  void (*pick)(const PickArgs&);
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_NN_CPU_KERNELS_H_
