// The checks that operators make of the views that they are handed. `role`
// names the argument in the error, such as "input".

#ifndef STRIDER_CORE_VIEW_CHECKS_H_
#define STRIDER_CORE_VIEW_CHECKS_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strider/core/tensor.h"

namespace strider {

// The shape is valid, and the pointer is on `device`, is aligned to its element
// and is not null unless the tensor is empty.
absl::Status CheckView(const char* role, const ConstTensorView& view,
                       Device device = Device::Cpu());

// The above, and the elements are of `dtype`.
absl::Status CheckView(const char* role, const ConstTensorView& view,
                       DType dtype, Device device = Device::Cpu());

// Two checked views share no byte.
absl::Status CheckDisjoint(const char* role_a, const ConstTensorView& a,
                           const char* role_b, const ConstTensorView& b);

// Two checked views have one shape and store its elements in the same order,
// which both layouts do when there is one channel or one pixel.
absl::Status CheckSameArrangement(const char* role_a, const ConstTensorView& a,
                                  const char* role_b, const ConstTensorView& b);

// `shape`, if a tensor could have it. `role` names it in the error.
absl::StatusOr<Shape> ValidShape(const char* role, Shape shape);

absl::Status CheckShape(const char* role, const Shape& shape,
                        const Shape& expected);

// Both views are valid and of `dtype`, and they share no memory.
absl::Status CheckApart(const char* role, const ConstTensorView& input,
                        const ConstTensorView& output,
                        DType dtype = DType::kFloat32);

// Of a checked view.
inline int64_t BytesOf(const ConstTensorView& view) {
  return view.shape().num_elements() * SizeOf(view.dtype());
}

// Whether both layouts put the elements in the same order.
inline bool LayoutsAgree(const Shape& shape) {
  return shape.rank() < 3 || shape[1] == 1 ||
         shape.num_elements() == shape[0] * shape[1];
}

}  // namespace strider

#endif  // STRIDER_CORE_VIEW_CHECKS_H_
