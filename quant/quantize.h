// Conversion between float32 and uint8 or int8, per tensor or per channel.
//
//   absl::StatusOr<QuantizedTensor> q = Quantize(
//       context, image, DType::kUInt8, Quantization::PerTensor({0.02F, 114}));
//   absl::StatusOr<Tensor> back = Dequantize(context, *q);
//
// q = clamp(round_half_to_even(x * (1 / scale)) + zero_point), as in PyTorch.
// Huge values and infinities saturate, and NaN becomes the zero point.
// The way back is (q - zero_point) * scale.

#ifndef STRIDER_QUANT_QUANTIZE_H_
#define STRIDER_QUANT_QUANTIZE_H_

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"
#include "strider/quant/qparams.h"

namespace strider {

struct QuantizedTensor {
  Tensor values;  // Of uint8 or int8.
  Quantization quantization;
};

// These write into the caller's memory. The output has the input's shape, of
// any rank, and its layout, and must not overlap it.
absl::Status Quantize(Context& context, const ConstTensorView& input,
                      const TensorView& output,
                      const Quantization& quantization);
absl::Status Dequantize(Context& context, const ConstTensorView& input,
                        const Quantization& quantization,
                        const TensorView& output);

// As ONNX's operator of this name: it divides by the scale, and so can differ
// from Quantize() on near ties.
absl::Status QuantizeLinear(Context& context, const ConstTensorView& input,
                            const TensorView& output,
                            const Quantization& quantization);

// These allocate their result.
absl::StatusOr<QuantizedTensor> Quantize(Context& context,
                                         const ConstTensorView& input,
                                         DType dtype,
                                         Quantization quantization);
absl::StatusOr<Tensor> Dequantize(Context& context,
                                  const QuantizedTensor& input);

}  // namespace strider

#endif  // STRIDER_QUANT_QUANTIZE_H_
