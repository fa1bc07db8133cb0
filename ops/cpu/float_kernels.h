// The float kernels of one instruction set: KernelsFor<FloatKernels>(isa).

#ifndef STRIDER_OPS_CPU_FLOAT_KERNELS_H_
#define STRIDER_OPS_CPU_FLOAT_KERNELS_H_

#include "strider/core/isa_enum.h"
#include "strider/ops/cpu/direct/kernels.h"

namespace strider::internal {

struct FloatKernels {
  Isa isa;
  GemmKernels gemm;
  MatMulKernels matmul;
  LanewiseKernels lanewise;
  Converter copy;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_FLOAT_KERNELS_H_
