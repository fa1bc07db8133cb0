// The checked geometry of a convolution, whatever its element type.

#ifndef STRIDER_OPS_CONV_GEOMETRY_H_
#define STRIDER_OPS_CONV_GEOMETRY_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/conv_options.h"
#include "strider/ops/extras.h"

namespace strider::internal {

// How the kernel moves along the depth, the height or the width.
struct FilterAxis {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;  // Always 1 if `kernel` is.
  // A negative pad, which only a sub-convolution has, skips inputs.
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  // A sub-convolution (see sub_convolutions.h) puts phase p of its output i at
  // first_output + i * output_step + p, if that is inside the tensor.
  int64_t first_output = 0;
  int64_t output_step = 1;
  int64_t phases = 1;

  // From the first tap to the last.
  int64_t span() const { return dilation * (kernel - 1) + 1; }
  bool padded() const { return pad_before > 0 || pad_after > 0; }
  // Whether output i reads input i, and no other.
  bool pointwise() const {
    return kernel == 1 && stride == 1 && pad_before == 0 && pad_after == 0;
  }
  int64_t Outputs(int64_t inputs) const {
    const int64_t slack = inputs + pad_before + pad_after - span();
    return slack < 0 ? 0 : slack / stride + 1;
  }
};

// The depth (0), height (1) or width (2) of a tensor of rank 3 to 5, or 1 if it
// has none.
inline int64_t SizeAlong(const Shape& shape, int axis) {
  const int dim = shape.rank() - 3 + axis;
  return dim >= 2 ? shape[dim] : 1;
}

// What is known before any input is. Only the native backend is given one with
// a depth or with phases.
struct ConvFilter {
  // Of a 2-D operator. Checks the options, and the views of the weights and the
  // float bias.
  static absl::StatusOr<ConvFilter> Create(
      const ConvOptions& options, const ConstTensorView& weights,
      DType weight_type, const std::optional<ConstTensorView>& bias);

  // Numbered as for SizeAlong().
  FilterAxis& axis(int i) { return i == 0 ? z : i == 1 ? y : x; }
  const FilterAxis& axis(int i) const { return i == 0 ? z : i == 1 ? y : x; }

  int64_t in_channels() const { return groups * group_inputs; }
  int64_t out_channels() const { return groups * group_outputs; }
  int64_t taps() const { return z.kernel * y.kernel * x.kernel; }
  // The products that are summed for one output.
  int64_t depth() const { return group_inputs * taps(); }
  bool padded() const { return z.padded() || y.padded() || x.padded(); }
  // With several, there is one group, whose outputs are [z][y][x][channel].
  int64_t phases() const { return z.phases * y.phases * x.phases; }
  bool writes_whole_output() const {
    return !is_piece && z.output_step * y.output_step * x.output_step == 1;
  }

  // What it computes from a checked input, as a batch of 2-D images: {N * D',
  // out channels, H', W'}. That of a sub-convolution may be empty.
  Shape Images(const Shape& input) const;

  // Checks the size and the channels of an input of the right rank.
  absl::Status CheckInput(const Shape& input) const;

  // These three are of a 2-D operator.
  Shape weight_shape() const {
    return {out_channels(), group_inputs, y.kernel, x.kernel};
  }
  absl::StatusOr<Shape> OutputShape(const Shape& input) const;
  // Checks the shapes and overlaps of a run's tensors, which have each passed
  // CheckView(). `residual` and `extras` may be null.
  absl::Status CheckRun(const ConstTensorView& input,
                        const ConstTensorView& output,
                        const ConstTensorView* residual,
                        const Extras* extras) const;

  int64_t groups = 1;
  int64_t group_inputs = 1;
  int64_t group_outputs = 1;
  FilterAxis y;
  FilterAxis x;
  FilterAxis z;
  bool is_piece = false;  // Of several; see cpu/cropped_conv.h.
};

// The checks that convolutions of every rank share.

struct AxisNames {
  const char* size;
  const char* before;
  const char* after;
};
inline constexpr AxisNames kAxisNames[] = {{"depth", "front", "back"},
                                           {"height", "top", "bottom"},
                                           {"width", "left", "right"}};

// Bounds each option, so that no sum or product of two overflows.
absl::StatusOr<FilterAxis> CheckedAxis(const AxisNames& names, FilterAxis axis,
                                       bool signed_pads = false);
absl::StatusOr<int64_t> OutputSize(const char* name, const FilterAxis& axis,
                                   int64_t input);
// `role` names the shape in the error.
absl::Status CheckSize(const char* role, const Shape& shape);
absl::Status CheckBias(const std::optional<ConstTensorView>& bias,
                       int64_t channels);
// CheckRun(), given the shape that the output must have.
absl::Status CheckOperands(const ConstTensorView& input,
                           const ConstTensorView& output, const Shape& expected,
                           const ConstTensorView* residual,
                           const Extras* extras);
// Refuses them on any backend but the native one.
absl::Status CheckExtras(Backend backend, const Extras* extras);
const char* NameOf(ConvAlgorithm algorithm);

absl::Status CheckActivation(const Activation& activation);
// Checks each view of a float run by itself, and the activation.
absl::Status CheckFloatViews(Device device, const ConstTensorView& input,
                             const ConstTensorView& output,
                             const PostOps& post);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CONV_GEOMETRY_H_
