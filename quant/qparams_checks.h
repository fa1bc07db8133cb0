// The checks that operators make of scales and zero points. `role` names the
// tensor in the error, such as "input".

#ifndef STRIDER_QUANT_QPARAMS_CHECKS_H_
#define STRIDER_QUANT_QPARAMS_CHECKS_H_

#include <cstdint>

#include "absl/status/status.h"
#include "strider/core/tensor.h"
#include "strider/quant/qparams.h"

namespace strider::internal {

// The least value of uint8 or int8; the greatest is 255 more.
constexpr int32_t QuantizedMin(DType dtype) {
  return dtype == DType::kInt8 ? -128 : 0;
}

// Kernels read bytes as unsigned. XOR with this turns a value q of `dtype`
// into q - QuantizedMin(dtype).
constexpr uint8_t UnsignedFlip(DType dtype) {
  return dtype == DType::kInt8 ? 0x80 : 0;
}

// `values` is a valid view of uint8 or int8, and the parameters suit it.
absl::Status CheckQuantized(const char* role, const ConstTensorView& values,
                            const QParams& params,
                            Device device = Device::Cpu());
absl::Status CheckQuantized(const char* role, const ConstTensorView& values,
                            const Quantization& quantization);

// Of a convolution, whose output channels lie along `axis`.
absl::Status CheckQuantizedWeights(const ConstTensorView& weights,
                                   const Quantization& quantization, int axis);

// The axis of a checked per-channel quantization, counted from the first.
int ChannelAxis(const Quantization& quantization, const Shape& shape);

}  // namespace strider::internal

#endif  // STRIDER_QUANT_QPARAMS_CHECKS_H_
