// Exact int8 convolution in one, two or three dimensions, ordinary or
// transposed. Each output is one rounding of its exact sum.
//
//   absl::StatusOr<QuantizedConvolution> up = QuantizedConvolution::Create(
//       {.axes = {{.stride = 8}}, .transposed = true}, weights,
//       Quantization::PerChannel(scales, /*axis=*/1), bias);
//   absl::Status status =
//       up->Run(context, {input, {0.02F, 114}}, {output, {0.05F, 128}});
//
// It runs on QuantizedConv2d's kernels and makes its promises; see
// quantized_conv2d.h. An ordinary convolution in 2-D is a QuantizedConv2d, and
// in 1-D one of one row, on every backend. Only the native one has the other
// forms: the rest refuse them as Unimplemented.

#ifndef STRIDER_QUANT_QUANTIZED_CONVOLUTION_H_
#define STRIDER_QUANT_QUANTIZED_CONVOLUTION_H_

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"
#include "strider/ops/convolution_options.h"
#include "strider/quant/qparams.h"
#include "strider/quant/quantized_conv2d.h"

namespace strider {

// Copies share the packed weights. Every method is safe to call from many
// threads at once. One that fails has written nothing, unless memory ran out
// between the sub-convolutions of a transposed one.
class QuantizedConvolution {
 public:
  // `weights` is int8, {out channels, in channels / groups, kernel...},
  // quantized per tensor or along axis 0. If transposed it is {in channels, out
  // channels / groups, kernel...}, quantized per tensor or along axis 1, whose
  // parameters the groups share. `bias` is float32, {out channels}. Both are on
  // the CPU, and are copied. Refuses weights whose sums could overflow int32.
  static absl::StatusOr<QuantizedConvolution> Create(
      const ConvolutionOptions& options, const ConstTensorView& weights,
      const Quantization& quantization,
      const std::optional<ConstTensorView>& bias = std::nullopt);

  // For an input of {N, in channels, a size for each axis...}.
  absl::StatusOr<Shape> OutputShape(const Shape& input) const;

  // These are as QuantizedConv2d's. Of several sub-convolutions, KernelName()
  // gives the kernel of the one that multiplies most.
  absl::Status Prepare(const Context& context, const Shape& input) const;
  absl::StatusOr<std::string> KernelName(const Context& context,
                                         const QuantizedInput& input) const;
  absl::Status Run(Context& context, const QuantizedInput& input,
                   const QuantizedOutput& output,
                   const QuantizedPostOps& post = {}) const;

 private:
  struct Impl;
  explicit QuantizedConvolution(std::shared_ptr<const Impl> impl)
      : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

}  // namespace strider

#endif  // STRIDER_QUANT_QUANTIZED_CONVOLUTION_H_
