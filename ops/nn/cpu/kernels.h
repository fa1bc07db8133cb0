// The kernels of one instruction set, one table for each family of operators:
// KernelsFor<MapKernels>(isa). All steps and offsets count elements.

#ifndef STRIDER_OPS_NN_CPU_KERNELS_H_
#define STRIDER_OPS_NN_CPU_KERNELS_H_

#include <cstdint>

#include "strider/ops/nn/cpu/pool_axis.h"
#include "strider/ops/nn/unary_op.h"

namespace strider::internal {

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
  float alpha;  // A unary function's parameters, or the others' clamp.
  float beta;
};

using MapKernel = void (*)(const MapArgs&, const Block&);

struct MapKernels {
  MapKernel (*unary)(nn::UnaryOp);
  MapKernel binary[5];  // In the order of BinaryOp.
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
};

using PoolKernel = void (*)(const PoolArgs&);

struct PoolKernels {
  PoolKernel max;
  PoolKernel average;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_NN_CPU_KERNELS_H_
