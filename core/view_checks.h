// The checks that operators make of the views that they are handed. `role`
// names the argument in the error, such as "input".

#ifndef STRIDER_CORE_VIEW_CHECKS_H_
#define STRIDER_CORE_VIEW_CHECKS_H_

#include "absl/status/status.h"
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

}  // namespace strider

#endif  // STRIDER_CORE_VIEW_CHECKS_H_
