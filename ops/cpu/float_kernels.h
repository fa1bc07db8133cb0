// The float kernels of one instruction set: KernelsFor<FloatKernels>(isa).

#ifndef STRIDER_OPS_CPU_FLOAT_KERNELS_H_
#define STRIDER_OPS_CPU_FLOAT_KERNELS_H_

#include "strider/core/isa_enum.h"
#include "strider/ops/cpu/kernel.h"

namespace strider::internal {

// What KernelArgs::epilogue points to.
struct FloatEpilogueArgs {
  const float* bias;  // Readable for kMaxLanes past the last channel.
  float min;
  float max;
  bool has_min;  // Whether they are other than infinite.
  bool has_max;
};

struct FloatKernels {
  Isa isa;
  GemmKernels gemm;
  LanewiseKernels lanewise;
  Converter copy;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_FLOAT_KERNELS_H_
