// Exact int8 2-D convolution: the same bits on every instruction set, for any
// input. Prepack once, then give the scales with each run:
//
//   absl::StatusOr<QuantizedConv2d> conv = QuantizedConv2d::Create(
//       {.stride = {2, 2}}, weights, Quantization::PerChannel(scales), bias);
//   absl::Status status = conv->Run(context, {input, {0.02F, 114}},
//                                   {output, {0.05F, 0}}, {.relu = true});
//
// docs/quantization.md gives the arithmetic, which is PyTorch's fbgemm
// engine's.
//
// The context's backend runs it. Exactness, and what this file says of packing
// and memory, are promised by the native one; docs/backends.md has the others'
// bounds and refusals.

#ifndef STRIDER_QUANT_QUANTIZED_CONV2D_H_
#define STRIDER_QUANT_QUANTIZED_CONV2D_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv_options.h"
#include "strider/quant/qparams.h"

namespace strider {

namespace internal {
struct Extras;
}  // namespace internal

// Activations: uint8 or int8 values, quantized per tensor.
struct QuantizedInput {
  ConstTensorView values;
  QParams params;
};
struct QuantizedOutput {
  TensorView values;
  QParams params;
};

// Together these give conv2d, conv2d_relu, conv2d_add and conv2d_add_relu.
struct QuantizedPostOps {
  // Of the output's shape and layout. Its values may be the output's, but may
  // not overlap them in any other way.
  std::optional<QuantizedInput> residual;
  bool relu = false;
  const internal::Extras* extras = nullptr;  // For Strider's models.
};

// Copies share the packed weights. Every method is safe to call from many
// threads at once, and one that fails has written nothing.
class QuantizedConv2d {
 public:
  struct Unpacked {
    ConvOptions options;
    Tensor weights;  // Contiguous.
    Quantization quantization;
    std::optional<Tensor> bias;
  };

  // `weights` is int8, {out channels, in channels / groups, height, width},
  // quantized per tensor or along axis 0; `bias` is float32, {out channels}.
  // Both are on the CPU, and are copied. Refuses weights whose sums could
  // overflow int32.
  static absl::StatusOr<QuantizedConv2d> Create(
      const ConvOptions& options, const ConstTensorView& weights,
      const Quantization& quantization,
      const std::optional<ConstTensorView>& bias = std::nullopt);

  // What Create() was given.
  absl::StatusOr<Unpacked> Unpack() const;

  // {N, out channels, H', W'} for an input of {N, in channels, H, W}.
  absl::StatusOr<Shape> OutputShape(const Shape& input) const;

  // Packs the weights for every kernel that this context and input shape can
  // lead to, so that no Run() has to.
  absl::Status Prepare(const Context& context, const Shape& input) const;

  // The kernel that Run() uses, such as "pointwise_i8/avx2", for people to
  // read. It can depend on the range of the input's values.
  absl::StatusOr<std::string> KernelName(const Context& context,
                                         const QuantizedInput& input) const;

  // The tensors are on the context's device. Input and output may each have
  // either type and either layout (channels-last is faster), and must not
  // overlap. After Prepare(), allocates nothing once the context's scratch has
  // grown to fit, which is under 8 MiB a thread (for up to half a million
  // weights an output channel).
  absl::Status Run(Context& context, const QuantizedInput& input,
                   const QuantizedOutput& output,
                   const QuantizedPostOps& post = {}) const;

 private:
  class Impl;
  explicit QuantizedConv2d(std::shared_ptr<const Impl> impl)
      : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

}  // namespace strider

#endif  // STRIDER_QUANT_QUANTIZED_CONV2D_H_
