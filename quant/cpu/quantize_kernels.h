// The quantize and dequantize loops of one instruction set:
// KernelsFor<QuantizeKernels>(isa).

#ifndef STRIDER_QUANT_CPU_QUANTIZE_KERNELS_H_
#define STRIDER_QUANT_CPU_QUANTIZE_KERNELS_H_

#include <cstddef>
#include <cstdint>

namespace strider::internal {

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

#endif  // STRIDER_QUANT_CPU_QUANTIZE_KERNELS_H_
