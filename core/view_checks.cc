#include "strider/core/view_checks.h"

#include <algorithm>
#include <cstdint>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider {
namespace {

uintptr_t Begin(const ConstTensorView& view) {
  return reinterpret_cast<uintptr_t>(view.raw_data());
}

}  // namespace

absl::Status CheckView(const char* role, const ConstTensorView& view,
                       Device device) {
  if (view.device() != device) {
    return Invalid(role, " is on ", view.device(), " but must be on ", device);
  }
  const absl::StatusOr<int64_t> bytes = view.shape().ByteSize(view.dtype());
  if (!bytes.ok()) return Invalid(role, " ", bytes.status().message());
  if (*bytes > 0 && view.raw_data() == nullptr) {
    return Invalid(role, " of shape ", view.shape(),
                   " has a null data pointer");
  }
  if (Begin(view) % SizeOf(view.dtype()) != 0) {
    return Invalid(role, " at 0x", absl::Hex(Begin(view)),
                   " must be aligned to ", SizeOf(view.dtype()), " bytes for ",
                   view.dtype());
  }
  return absl::OkStatus();
}

absl::Status CheckView(const char* role, const ConstTensorView& view,
                       DType dtype, Device device) {
  if (view.dtype() != dtype) {
    return Invalid(role, " is ", view.dtype(), " but must be ", dtype);
  }
  return CheckView(role, view, device);
}

absl::Status CheckDisjoint(const char* role_a, const ConstTensorView& a,
                           const char* role_b, const ConstTensorView& b) {
  const uintptr_t begin = std::max(Begin(a), Begin(b));
  const uintptr_t end = std::min(Begin(a) + BytesOf(a), Begin(b) + BytesOf(b));
  if (begin >= end || a.device() != b.device()) return absl::OkStatus();
  return Invalid(role_a, " and ", role_b, " overlap by ", end - begin,
                 " bytes but must not share memory");
}

absl::Status CheckSameArrangement(const char* role_a, const ConstTensorView& a,
                                  const char* role_b,
                                  const ConstTensorView& b) {
  if (a.shape() != b.shape()) {
    return Invalid(role_a, " has shape ", a.shape(), " but must have the ",
                   role_b, "'s shape ", b.shape());
  }
  if (a.layout() != b.layout() && !LayoutsAgree(a.shape())) {
    return Invalid(role_a, " is ", LayoutName(a.layout()), " but must be ",
                   LayoutName(b.layout()), " like the ", role_b);
  }
  return absl::OkStatus();
}

absl::StatusOr<Shape> ValidShape(const char* role, Shape shape) {
  const absl::Status status = shape.ByteSize(DType::kUInt8).status();
  if (!status.ok()) return Invalid(role, " ", status.message());
  return shape;
}

absl::Status CheckShape(const char* role, const Shape& shape,
                        const Shape& expected) {
  if (shape == expected) return absl::OkStatus();
  return Invalid(role, " has shape ", shape, " but must have shape ", expected);
}

absl::Status CheckApart(const char* role, const ConstTensorView& input,
                        const ConstTensorView& output, DType dtype) {
  STRIDER_RETURN_IF_ERROR(CheckView(role, input, dtype));
  STRIDER_RETURN_IF_ERROR(CheckView("output", output, dtype));
  return CheckDisjoint(role, input, "output", output);
}

}  // namespace strider
