// The float kernels of one instruction set: KernelsFor<FloatKernels>(isa).

#ifndef STRIDER_OPS_CPU_FLOAT_KERNELS_H_
#define STRIDER_OPS_CPU_FLOAT_KERNELS_H_

#include "strider/ops/cpu/direct/kernels.h"
#include "strider/ops/nn/unary_op.h"

namespace strider::internal {

struct FloatKernels {
  GemmKernels gemm;
  GemmKernels dots;
  MatMulKernels matmul;
  LanewiseKernels lanewise;
};

// For Precision::kFast: DotProductKernelsFor<Int16Kernels>(isa).
struct Int16Kernels {
  GemmKernels scaled;
};

// For ConvAlgorithm::kInnerProduct: KernelsFor<InnerProductKernels>(isa).
struct InnerProductKernels {
  GemmKernels gemm;
};

// AmxKernelsFor<FloatAmxKernels>(isa).
struct FloatAmxKernels {
  GemmKernels six_products;    // Of three bfloat16s, which hold a whole float.
  GemmKernels three_products;  // Of two.
  GemmKernels scaled;
};

// KernelsFor<FunctionKernels>(isa).
struct FunctionKernels {
  decltype(Function::apply) (*of)(nn::UnaryOp op);
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_FLOAT_KERNELS_H_
