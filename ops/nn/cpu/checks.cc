#include "strider/ops/nn/cpu/checks.h"

#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"

namespace strider::internal {

absl::StatusOr<Shape> ValidShape(const char* role, Shape shape) {
  const absl::Status status = shape.ByteSize(DType::kUInt8).status();
  if (!status.ok()) return Invalid(role, " ", status.message());
  return shape;
}

absl::Status CheckShape(const char* role, const Shape& shape,
                        const Shape& expected) {
  if (shape == expected) return absl::OkStatus();
  return Invalid(role, " has shape ", shape.ToString(), " but must have shape ",
                 expected.ToString());
}

absl::Status CheckBroadcasts(const char* role, const Shape& shape,
                             const Shape& output) {
  const int missing = output.rank() - shape.rank();
  bool fits = missing >= 0;
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    fits = shape[axis] == 1 || shape[axis] == output[missing + axis];
  }
  if (fits) return absl::OkStatus();
  return Invalid(role, " has shape ", shape.ToString(),
                 " but must broadcast to the output's shape ",
                 output.ToString());
}

absl::Status CheckApart(const char* role, const ConstTensorView& input,
                        const ConstTensorView& output, DType dtype) {
  STRIDER_RETURN_IF_ERROR(CheckView(role, input, dtype));
  STRIDER_RETURN_IF_ERROR(CheckView("output", output, dtype));
  return CheckDisjoint(role, input, "output", output);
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

absl::Status CheckActivation(const Activation& activation) {
  if (activation.min <= activation.max) return absl::OkStatus();
  return Invalid("activation has min ", activation.min, " and max ",
                 activation.max, " but must have min <= max");
}

absl::StatusOr<int> ResolveAxis(int64_t axis, const Shape& shape) {
  if (axis < -shape.rank() || axis >= shape.rank()) {
    return Invalid("axis ", axis, " is out of range for shape ",
                   shape.ToString());
  }
  return static_cast<int>(axis < 0 ? axis + shape.rank() : axis);
}

absl::StatusOr<AxisSet> ResolveAxes(absl::Span<const int64_t> axes,
                                    const Shape& shape) {
  AxisSet named(shape.rank(), false);
  for (const int64_t given : axes) {
    STRIDER_ASSIGN_OR_RETURN(const int axis, ResolveAxis(given, shape));
    if (named[axis]) {
      return Invalid("axis ", axis, " is given more than once");
    }
    named[axis] = true;
  }
  return named;
}

}  // namespace strider::internal
