// The int8 product kernels of one instruction set:
// DotProductKernelsFor<Int8Kernels>(isa).

#ifndef STRIDER_QUANT_CPU_KERNELS_H_
#define STRIDER_QUANT_CPU_KERNELS_H_

#include <cstddef>
#include <cstdint>

#include "strider/core/simd/common.h"
#include "strider/ops/cpu/direct/kernels.h"
#include "strider/ops/cpu/fast_conv/kernels.h"

namespace strider::internal {

struct Int8Kernels {
  QuadDot quad_dot;

  // Bytes by bytes, four to a lane. Empty if `quad_dot` is kAbsent.
  GemmKernels quads;
  GemmKernels doubled_quads;  // Empty unless it saturates. See saturation.h.
  GemmKernels pairs;          // Int16s, two to a lane.

  GemmKernels dots;  // Any bytes, exactly.

  LanewiseKernels lanewise_quads;  // Empty unless `quads` never saturate.
  LanewiseKernels lanewise_pairs;

  MatMulKernels linear;  // One row of bytes, by any bytes, to floats.

  // The greatest of `count` bytes, each XORed with `flip`.
  uint8_t (*max_byte)(const uint8_t* bytes, int64_t count, uint8_t flip);
};

// AmxKernelsFor<Int8AmxKernels>(isa).
struct Int8AmxKernels {
  GemmKernels bytes;
};

// Exported by fast_conv_kernels.cc.
struct Int8FastConvKernels : FastConvKernels {};

// The quantize and dequantize loops: KernelsFor<QuantizeKernels>(isa).

struct QuantizeArgs {
  const std::byte* from;
  std::byte* to;
  int64_t count;
  const float* factors;  // The scale, or for `quantize` its reciprocal.
  const int32_t* zero_points;
  bool per_element;  // Whether those two hold `count` values each, or one.
  int32_t min;       // Of the integer type: 0 or -128.
};

struct QuantizeKernels {
  void (*quantize)(const QuantizeArgs& args);
  void (*quantize_by_division)(const QuantizeArgs& args);
  void (*dequantize)(const QuantizeArgs& args);
};

}  // namespace strider::internal

#endif  // STRIDER_QUANT_CPU_KERNELS_H_
