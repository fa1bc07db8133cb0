// The checked geometry of a convolution, whatever its element type.

#ifndef STRIDER_OPS_CONV_GEOMETRY_H_
#define STRIDER_OPS_CONV_GEOMETRY_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/conv_options.h"

namespace strider::internal {

// How the kernel moves along the height or along the width.
struct FilterAxis {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;  // Always 1 if `kernel` is.
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  // From the first tap to the last.
  int64_t span() const { return dilation * (kernel - 1) + 1; }
  bool padded() const { return pad_before > 0 || pad_after > 0; }
};

// What is known before any input is.
struct ConvFilter {
  // Checks the options, and the views of the weights and the float bias.
  static absl::StatusOr<ConvFilter> Create(
      const ConvOptions& options, const ConstTensorView& weights,
      DType weight_type, const std::optional<ConstTensorView>& bias);

  int64_t in_channels() const { return groups * group_inputs; }
  int64_t out_channels() const { return groups * group_outputs; }
  int64_t taps() const { return y.kernel * x.kernel; }
  // The products that are summed for one output.
  int64_t depth() const { return group_inputs * taps(); }
  Shape weight_shape() const {
    return {out_channels(), group_inputs, y.kernel, x.kernel};
  }

  absl::StatusOr<Shape> OutputShape(const Shape& input) const;

  // Checks the shapes and overlaps of a run's tensors, which have each passed
  // CheckView(). `residual` may be null.
  absl::Status CheckRun(const ConstTensorView& input,
                        const ConstTensorView& output,
                        const ConstTensorView* residual) const;

  int64_t groups = 1;
  int64_t group_inputs = 1;
  int64_t group_outputs = 1;
  FilterAxis y;
  FilterAxis x;
};

absl::Status CheckActivation(const Activation& activation);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CONV_GEOMETRY_H_
