#include "strider/core/view_checks.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "strider/core/errors.h"

namespace strider {
namespace {

uintptr_t Begin(const ConstTensorView& view) {
  return reinterpret_cast<uintptr_t>(view.raw_data());
}

uintptr_t End(const ConstTensorView& view) {
  return Begin(view) + view.shape().num_elements() * SizeOf(view.dtype());
}

bool LayoutMatters(const Shape& shape) {
  return shape.rank() >= 3 && shape[1] > 1 &&
         shape.Stride(1, Layout::kContiguous) > 1;
}

}  // namespace

absl::Status CheckView(const char* role, const ConstTensorView& view,
                       Device device) {
  if (view.device() != device) {
    return Invalid(role, " is on ", view.device().ToString(),
                   " but must be on ", device.ToString());
  }
  const absl::StatusOr<int64_t> bytes = view.shape().ByteSize(view.dtype());
  if (!bytes.ok()) {
    return Invalid(role, " ", bytes.status().message());
  }
  if (*bytes > 0 && view.raw_data() == nullptr) {
    return Invalid(role, " of shape ", view.shape().ToString(),
                   " has a null data pointer");
  }
  if (Begin(view) % SizeOf(view.dtype()) != 0) {
    return Invalid(role, " at 0x", absl::Hex(Begin(view)),
                   " must be aligned to ", SizeOf(view.dtype()), " bytes for ",
                   DTypeName(view.dtype()));
  }
  return absl::OkStatus();
}

absl::Status CheckView(const char* role, const ConstTensorView& view,
                       DType dtype, Device device) {
  if (view.dtype() != dtype) {
    return Invalid(role, " is ", DTypeName(view.dtype()), " but must be ",
                   DTypeName(dtype));
  }
  return CheckView(role, view, device);
}

absl::Status CheckDisjoint(const char* role_a, const ConstTensorView& a,
                           const char* role_b, const ConstTensorView& b) {
  const uintptr_t begin = std::max(Begin(a), Begin(b));
  const uintptr_t end = std::min(End(a), End(b));
  if (begin >= end || a.device() != b.device()) return absl::OkStatus();
  return Invalid(role_a, " and ", role_b, " overlap by ", end - begin,
                 " bytes but must not share memory");
}

absl::Status CheckSameArrangement(const char* role_a, const ConstTensorView& a,
                                  const char* role_b,
                                  const ConstTensorView& b) {
  if (a.shape() != b.shape()) {
    return Invalid(role_a, " has shape ", a.shape().ToString(),
                   " but must have the ", role_b, "'s shape ",
                   b.shape().ToString());
  }
  if (a.layout() != b.layout() && LayoutMatters(a.shape())) {
    return Invalid(role_a, " is ", LayoutName(a.layout()), " but must be ",
                   LayoutName(b.layout()), " like the ", role_b);
  }
  return absl::OkStatus();
}

}  // namespace strider
