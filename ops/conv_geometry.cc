#include "strider/ops/conv_geometry.h"

#include <limits>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"

namespace strider::internal {
namespace {

constexpr int64_t kMaxOption = std::numeric_limits<int32_t>::max();

absl::Status CheckOption(const char* option, const char* direction,
                         int64_t value, int64_t min) {
  if (value >= min && value <= kMaxOption) return absl::OkStatus();
  return Invalid(option, " ", direction, " is ", value, " but must be from ",
                 min, " to ", kMaxOption);
}

absl::StatusOr<FilterAxis> ResolveAxis(const AxisNames& names, FilterAxis axis,
                                       bool same) {
  STRIDER_ASSIGN_OR_RETURN(axis, CheckedAxis(names, axis));
  if (!same) return axis;
  if (axis.padded()) {
    return Invalid("padding ", names.before, " and ", names.after, " are ",
                   axis.pad_before, " and ", axis.pad_after,
                   " but must be 0 with `same` padding");
  }
  axis.pad_before = (axis.span() - 1) / 2;
  axis.pad_after = axis.span() - 1 - axis.pad_before;
  return axis;
}

}  // namespace

absl::StatusOr<FilterAxis> CheckedAxis(const AxisNames& names, FilterAxis axis,
                                       bool signed_pads) {
  const int64_t min_pad = signed_pads ? -kMaxOption : 0;
  STRIDER_RETURN_IF_ERROR(CheckOption("kernel", names.size, axis.kernel, 1));
  STRIDER_RETURN_IF_ERROR(CheckOption("stride", names.size, axis.stride, 1));
  STRIDER_RETURN_IF_ERROR(
      CheckOption("dilation", names.size, axis.dilation, 1));
  STRIDER_RETURN_IF_ERROR(
      CheckOption("padding", names.before, axis.pad_before, min_pad));
  STRIDER_RETURN_IF_ERROR(
      CheckOption("padding", names.after, axis.pad_after, min_pad));
  STRIDER_RETURN_IF_ERROR(
      CheckOption("dilated kernel", names.size, axis.span(), 1));
  if (axis.kernel == 1) axis.dilation = 1;
  return axis;
}

absl::StatusOr<int64_t> OutputSize(const char* name, const FilterAxis& axis,
                                   int64_t input) {
  if (input == 0)
    return Invalid("input ", name, " is 0 but must be at least 1");
  const int64_t padded = input + axis.pad_before + axis.pad_after;
  if (axis.span() > padded) {
    return Invalid("kernel ", name, " ", axis.span(),
                   axis.dilation > 1 ? " (dilated)" : "",
                   " is larger than the padded input ", name, " ", padded);
  }
  return axis.Outputs(input);
}

absl::Status CheckSize(const char* role, const Shape& shape) {
  const absl::Status status = shape.ByteSize(DType::kFloat32).status();
  return status.ok() ? status : Invalid(role, " ", status.message());
}

absl::Status CheckBias(const std::optional<ConstTensorView>& bias,
                       int64_t channels) {
  if (!bias) return absl::OkStatus();
  STRIDER_RETURN_IF_ERROR(CheckView("bias", *bias, DType::kFloat32));
  if (bias->shape() == Shape{channels}) return absl::OkStatus();
  return Invalid("bias has shape ", bias->shape(),
                 " but must have one value for each of the ", channels,
                 " output channels");
}

absl::StatusOr<ConvFilter> ConvFilter::Create(
    const ConvOptions& options, const ConstTensorView& weights,
    DType weight_type, const std::optional<ConstTensorView>& bias) {
  STRIDER_RETURN_IF_ERROR(CheckView("weight", weights, weight_type));
  const Shape& shape = weights.shape();
  if (shape.rank() != 4 || shape.num_elements() == 0) {
    return Invalid("weight has shape ", shape,
                   " but must have 4 positive dimensions: output channels, "
                   "input channels of a group, height, width");
  }
  if (options.groups < 1 || shape[0] % options.groups != 0) {
    return Invalid("groups is ", options.groups,
                   " but must be positive and divide the ", shape[0],
                   " output channels");
  }
  STRIDER_RETURN_IF_ERROR(CheckBias(bias, shape[0]));
  ConvFilter filter = {.groups = options.groups,
                       .group_inputs = shape[1],
                       .group_outputs = shape[0] / options.groups};
  const Padding& pad = options.padding;
  STRIDER_ASSIGN_OR_RETURN(
      filter.y, ResolveAxis(kAxisNames[1],
                            {shape[2], options.stride.height,
                             options.dilation.height, pad.top, pad.bottom},
                            pad.same));
  STRIDER_ASSIGN_OR_RETURN(
      filter.x, ResolveAxis(kAxisNames[2],
                            {shape[3], options.stride.width,
                             options.dilation.width, pad.left, pad.right},
                            pad.same));
  return filter;
}

Shape ConvFilter::Images(const Shape& input) const {
  return {input[0] * z.Outputs(SizeAlong(input, 0)), out_channels(),
          y.Outputs(SizeAlong(input, 1)), x.Outputs(SizeAlong(input, 2))};
}

absl::Status ConvFilter::CheckInput(const Shape& input) const {
  STRIDER_RETURN_IF_ERROR(CheckSize("input", input));
  if (input[1] == in_channels()) return absl::OkStatus();
  return Invalid("input has ", input[1], " channels but the weights need ",
                 in_channels(), " (groups is ", groups, ")");
}

absl::StatusOr<Shape> ConvFilter::OutputShape(const Shape& input) const {
  if (input.rank() != 4) {
    return Invalid("input has shape ", input,
                   " but must have 4 dimensions: N, C, H, W");
  }
  STRIDER_RETURN_IF_ERROR(CheckInput(input));
  STRIDER_ASSIGN_OR_RETURN(const int64_t height,
                           OutputSize("height", y, input[2]));
  STRIDER_ASSIGN_OR_RETURN(const int64_t width,
                           OutputSize("width", x, input[3]));
  Shape output = {input[0], out_channels(), height, width};
  STRIDER_RETURN_IF_ERROR(CheckSize("output", output));
  return output;
}

absl::Status ConvFilter::CheckRun(const ConstTensorView& input,
                                  const ConstTensorView& output,
                                  const ConstTensorView* residual,
                                  const Extras* extras) const {
  STRIDER_ASSIGN_OR_RETURN(const Shape expected, OutputShape(input.shape()));
  return CheckOperands(input, output, expected, residual, extras);
}

absl::Status CheckOperands(const ConstTensorView& input,
                           const ConstTensorView& output, const Shape& expected,
                           const ConstTensorView* residual,
                           const Extras* extras) {
  if (output.shape() != expected) {
    return Invalid("output has shape ", output.shape(), " but must have shape ",
                   expected, " for an input of ", input.shape());
  }
  if (Extras::Of(extras).pitched()) return absl::OkStatus();
  STRIDER_RETURN_IF_ERROR(CheckDisjoint("input", input, "output", output));
  if (residual == nullptr) return absl::OkStatus();
  STRIDER_RETURN_IF_ERROR(
      CheckSameArrangement("residual", *residual, "output", output));
  if (residual->raw_data() == output.raw_data()) return absl::OkStatus();
  return CheckDisjoint("residual", *residual, "output", output);
}

absl::Status CheckExtras(Backend backend, const Extras* extras) {
  if (backend == Backend::kNative || extras == nullptr ||
      (!extras->function && !extras->pitched() && !extras->float_output &&
       extras->factors == nullptr)) {
    return absl::OkStatus();
  }
  return Unsupported("backend ", BackendName(backend),
                     " lacks a fusion that was planned for backend native");
}

const char* NameOf(ConvAlgorithm algorithm) {
  // In the order of the enumerators.
  constexpr const char* kNames[] = {"auto",     "direct", "Winograd",
                                    "Strassen", "int16",  "inner_product"};
  const auto index = static_cast<size_t>(algorithm);
  return index < std::size(kNames) ? kNames[index] : "unknown";
}

absl::Status CheckActivation(const Activation& activation) {
  if (activation.min <= activation.max) return absl::OkStatus();
  return Invalid("activation has min ", activation.min, " and max ",
                 activation.max, " but must have min <= max");
}

absl::Status CheckFloatViews(Device device, const ConstTensorView& input,
                             const ConstTensorView& output,
                             const PostOps& post) {
  STRIDER_RETURN_IF_ERROR(CheckView("input", input, DType::kFloat32, device));
  STRIDER_RETURN_IF_ERROR(CheckView("output", output, DType::kFloat32, device));
  if (post.residual) {
    STRIDER_RETURN_IF_ERROR(
        CheckView("residual", *post.residual, DType::kFloat32, device));
  }
  return CheckActivation(post.activation);
}

}  // namespace strider::internal
