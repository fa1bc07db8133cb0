#include "strider/ops/nn/cpu/checks.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"

namespace strider::internal {
namespace {

// With this bound on each option, no sum or product of two overflows.
constexpr int64_t kMaxOption = std::numeric_limits<int32_t>::max();

absl::Status CheckImage(const char* role, const Shape& shape) {
  STRIDER_RETURN_IF_ERROR(ValidShape(role, shape).status());
  if (shape.rank() == 4 && shape[2] > 0 && shape[3] > 0) {
    return absl::OkStatus();
  }
  return Invalid(role, " has shape ", shape,
                 " but must be NxCxHxW with at least one pixel");
}

// Checks the axis, and fills in what follows from the options.
absl::Status Resolve(const char* name, const nn::PoolOptions& options,
                     PoolAxis& axis) {
  for (const auto& [option, value, min] :
       {std::tuple{"kernel", axis.kernel, 1},
        std::tuple{"stride", axis.stride, 1},
        std::tuple{"dilation", axis.dilation, 1},
        std::tuple{"padding before the", axis.before, 0},
        std::tuple{"padding after the", axis.after, 0}}) {
    if (value < min || value > kMaxOption) {
      return Invalid(option, " ", name, " is ", value, " but must be from ",
                     min, " to ", kMaxOption);
    }
  }
  const int64_t span = (axis.kernel - 1) * axis.dilation + 1;
  if (options.padding.same) {
    if (axis.before + axis.after != 0) {
      return Invalid("padding of the ", name, " is ", axis.before, " and ",
                     axis.after, " but must be 0 with `same` padding");
    }
    axis.before = (span - 1) / 2;
    axis.after = span - 1 - axis.before;
  }
  const int64_t padded = axis.input + axis.before + axis.after;
  const int64_t room =
      padded - span + (options.ceil_mode ? axis.stride - 1 : 0);
  if (room < 0) {
    return Invalid("kernel ", name, " ", span,
                   axis.dilation > 1 ? " (dilated)" : "",
                   " is larger than the padded input ", name, " ", padded);
  }
  axis.output = room / axis.stride + 1;
  if (options.ceil_mode &&
      (axis.output - 1) * axis.stride >= axis.input + axis.before) {
    --axis.output;
  }
  axis.count_padding = options.count_include_pad;
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckBroadcasts(const char* role, const Shape& shape,
                             const Shape& output) {
  const int missing = output.rank() - shape.rank();
  bool fits = missing >= 0;
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    fits = shape[axis] == 1 || shape[axis] == output[missing + axis];
  }
  if (fits) return absl::OkStatus();
  return Invalid(role, " has shape ", shape,
                 " but must broadcast to the output's shape ", output);
}

absl::Status CheckApartOrSame(const char* role, const ConstTensorView& input,
                              const ConstTensorView& output) {
  STRIDER_RETURN_IF_ERROR(CheckView(role, input, DType::kFloat32));
  STRIDER_RETURN_IF_ERROR(CheckView("output", output, DType::kFloat32));
  if (input.raw_data() == output.raw_data() &&
      CheckSameArrangement(role, input, "output", output).ok()) {
    return absl::OkStatus();
  }
  return CheckDisjoint(role, input, "output", output);
}

absl::Status CheckMove(const ConstTensorView& input,
                       const ConstTensorView& output,
                       const absl::StatusOr<Shape>& expected) {
  STRIDER_RETURN_IF_ERROR(CheckApart("input", input, output, input.dtype()));
  STRIDER_RETURN_IF_ERROR(expected.status());
  return CheckShape("output", output.shape(), *expected);
}

absl::StatusOr<int> ResolveAxis(int64_t axis, const Shape& shape) {
  if (axis < -shape.rank() || axis >= shape.rank()) {
    return Invalid("axis ", axis, " is out of range for shape ", shape);
  }
  return static_cast<int>(axis < 0 ? axis + shape.rank() : axis);
}

absl::StatusOr<AxisSet> ResolveAxes(absl::Span<const int64_t> axes,
                                    const Shape& shape) {
  AxisSet named(shape.rank(), false);
  for (const int64_t given : axes) {
    STRIDER_ASSIGN_OR_RETURN(const int axis, ResolveAxis(given, shape));
    if (named[axis]) return Invalid("axis ", axis, " is given more than once");
    named[axis] = true;
  }
  return named;
}

absl::StatusOr<PoolGeometry> GeometryOf(const nn::PoolOptions& options,
                                        const Shape& input) {
  STRIDER_RETURN_IF_ERROR(CheckImage("input", input));
  PoolGeometry geometry = {.y = {.input = input[2],
                                 .kernel = options.kernel.height,
                                 .stride = options.stride.height,
                                 .dilation = options.dilation.height,
                                 .before = options.padding.top,
                                 .after = options.padding.bottom},
                           .x = {.input = input[3],
                                 .kernel = options.kernel.width,
                                 .stride = options.stride.width,
                                 .dilation = options.dilation.width,
                                 .before = options.padding.left,
                                 .after = options.padding.right}};
  STRIDER_RETURN_IF_ERROR(Resolve("height", options, geometry.y));
  STRIDER_RETURN_IF_ERROR(Resolve("width", options, geometry.x));
  return geometry;
}

absl::StatusOr<PoolGeometry> AdaptiveGeometry(const Shape& input,
                                              const Shape& output) {
  STRIDER_RETURN_IF_ERROR(CheckImage("input", input));
  STRIDER_RETURN_IF_ERROR(CheckImage("output", output));
  return PoolGeometry{
      .y = {.input = input[2], .output = output[2], .adaptive = true},
      .x = {.input = input[3], .output = output[3], .adaptive = true}};
}

SlicePositions PositionsOf(int64_t start, int64_t stop, int64_t step,
                           int64_t size) {
  const int64_t lowest = step > 0 ? 0 : -1;
  const auto clamped = [&](int64_t position) {
    return std::clamp(position < 0 ? position + size : position, lowest,
                      size + lowest);
  };
  const int64_t first = clamped(start);
  const int64_t distance = clamped(stop) - first;
  if (distance == 0 || (distance > 0) != (step > 0)) return {0, 0};
  return {first, (distance + (distance > 0 ? -1 : 1)) / step + 1};
}

}  // namespace strider::internal
