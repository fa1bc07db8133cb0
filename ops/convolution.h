// Float32 convolution in one, two or three dimensions, ordinary or transposed:
//
//   absl::StatusOr<Convolution> up = Convolution::Create(
//       {.axes = {{.stride = 2}, {.stride = 2}}, .transposed = true}, weights);
//   absl::Status status = up->Run(context, input, output);
//
// It runs on Conv2d's kernels and makes its promises; see conv2d.h. An ordinary
// convolution in 2-D is a Conv2d, and in 1-D a Conv2d of one row, on every
// backend. Only the native one has the other forms: the rest refuse them as
// Unimplemented.

#ifndef STRIDER_OPS_CONVOLUTION_H_
#define STRIDER_OPS_CONVOLUTION_H_

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/convolution_options.h"

namespace strider {

// The shape of the output, or what is wrong with the options or the shapes.
absl::StatusOr<Shape> ConvolutionShape(const ConvolutionOptions& options,
                                       const Shape& input,
                                       const Shape& weights);

// Copies share the packed weights. Every method is safe to call from many
// threads at once. One that fails has written nothing, unless memory ran out
// between the sub-convolutions of a transposed one.
class Convolution {
 public:
  // `weights` is {out channels, in channels / groups, kernel...} or, if
  // transposed, {in channels, out channels / groups, kernel...}, in either
  // layout. `bias` is {out channels}. Both are on the CPU, and are copied.
  static absl::StatusOr<Convolution> Create(
      const ConvolutionOptions& options, const ConstTensorView& weights,
      const std::optional<ConstTensorView>& bias = std::nullopt);

  // For an input of {N, in channels, a size for each axis...}.
  absl::StatusOr<Shape> OutputShape(const Shape& input) const;

  // These are as Conv2d's. Of several sub-convolutions, KernelName() gives the
  // kernel of the one that multiplies most.
  absl::Status Prepare(const Context& context, const Shape& input) const;
  absl::StatusOr<std::string> KernelName(const Context& context,
                                         const Shape& input) const;
  absl::Status Run(Context& context, const ConstTensorView& input,
                   const TensorView& output, const PostOps& post = {}) const;

 private:
  friend struct internal::ConvAccess;
  struct Impl;
  explicit Convolution(std::shared_ptr<const Impl> impl)
      : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

}  // namespace strider

#endif  // STRIDER_OPS_CONVOLUTION_H_
