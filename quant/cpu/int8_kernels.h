// The int8 convolution kernels of one instruction set:
// DotProductKernelsFor<Int8Kernels>(isa).

#ifndef STRIDER_QUANT_CPU_INT8_KERNELS_H_
#define STRIDER_QUANT_CPU_INT8_KERNELS_H_

#include <cstdint>

#include "strider/core/isa_enum.h"
#include "strider/core/simd/common.h"
#include "strider/ops/cpu/bilinear/kernels.h"
#include "strider/ops/cpu/kernel.h"

namespace strider::internal {

// What KernelArgs::epilogue points to.
struct RequantizeArgs {
  // For each channel, and readable for kMaxLanes past the last.
  const float* weight_scales;
  const float* bias;
  const int32_t* weight_sums;  // Of the weights less their zero point.

  float input_scale;
  // The zero point that is still in the operands as kernels see them.
  int32_t operand_zero_point;

  float output_scale;
  int32_t output_zero_point;
  int32_t output_min;
  int32_t output_max;

  float residual_scale;
  uint8_t residual_flip;  // As in ConvertArgs.
  uint8_t residual_zero_point;
};

struct Int8Kernels {
  Isa isa;
  QuadDot quad_dot;

  // Bytes by bytes, four to a word. Empty if `quad_dot` is kAbsent.
  GemmKernels quads;
  GemmKernels doubled_quads;  // Empty unless it saturates. See saturation.h.
  Converter to_bytes;

  GemmKernels pairs;  // Int16s, two to a word.
  Converter to_int16;

  LanewiseKernels lanewise;  // Integers held in floats.
  Converter to_float;

  // The greatest of `count` bytes, each XORed with `flip`.
  uint8_t (*max_byte)(const uint8_t* bytes, int64_t count, uint8_t flip);
};

// Exported by bilinear_kernels.cc.
struct Int8BilinearKernels : BilinearKernels {};

}  // namespace strider::internal

#endif  // STRIDER_QUANT_CPU_INT8_KERNELS_H_
