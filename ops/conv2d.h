// Float32 2-D convolution for inference. Create it once, run it often:
//
//   absl::StatusOr<Conv2d> conv =
//       Conv2d::Create({.padding = Padding::Same()}, weights, bias);
//   absl::Status status =
//       conv->Run(context, input, output, {.activation = Activation::Relu()});
//
// output = activation(convolution(input) + bias + residual), in that order.
// The bits of the result depend on the instruction set, the algorithm and the
// precision, but never on the number of threads or the layout.
//
// The context's backend runs it. What this file says of bits, NaN, packing and
// memory is promised by the native one; docs/backends.md compares the others.

#ifndef STRIDER_OPS_CONV2D_H_
#define STRIDER_OPS_CONV2D_H_

#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv_options.h"

namespace strider {

namespace internal {
struct Extras;
struct ConvAccess;
}  // namespace internal

// Limits each output to [min, max]; NaN stays NaN. The default limits nothing.
struct Activation {
  static constexpr Activation Relu() { return {.min = 0}; }
  static constexpr Activation Clamp(float min, float max) { return {min, max}; }

  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();
};

// What a run does to each sum after adding the bias, while it is in a register.
struct PostOps {
  // Of the output's shape and layout. It may be the output itself, but may not
  // overlap it in any other way.
  std::optional<ConstTensorView> residual;
  Activation activation;
  const internal::Extras* extras = nullptr;  // For Strider's models.
};

// Copies share the packed weights. Every method is safe to call from many
// threads at once, and one that fails has written nothing.
class Conv2d {
 public:
  // `weights` is {out channels, in channels / groups, height, width} in either
  // layout, and `bias` is {out channels}. Both are on the CPU, and are copied.
  static absl::StatusOr<Conv2d> Create(
      const ConvOptions& options, const ConstTensorView& weights,
      const std::optional<ConstTensorView>& bias = std::nullopt);

  // {N, out channels, H', W'} for an input of {N, in channels, H, W}.
  absl::StatusOr<Shape> OutputShape(const Shape& input) const;

  // Packs the weights for this context and input shape, if that is still to do,
  // so that the first Run() does not have to.
  absl::Status Prepare(const Context& context, const Shape& input) const;

  // The kernel that Run() uses, such as "pointwise/avx2", for people to read.
  absl::StatusOr<std::string> KernelName(const Context& context,
                                         const Shape& input) const;

  // The tensors are on the context's device. Input and output may each have
  // either layout (channels-last is faster), and must not overlap. Allocates
  // nothing once the context has run this shape, and needs under 8 MiB of
  // scratch a thread (for up to half a million weights an output channel).
  absl::Status Run(Context& context, const ConstTensorView& input,
                   const TensorView& output, const PostOps& post = {}) const;

 private:
  friend struct internal::ConvAccess;
  class Impl;
  explicit Conv2d(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

}  // namespace strider

#endif  // STRIDER_OPS_CONV2D_H_
