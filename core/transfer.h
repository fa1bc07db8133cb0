// Moving whole tensors to a context's device.

#ifndef STRIDER_CORE_TRANSFER_H_
#define STRIDER_CORE_TRANSFER_H_

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/status_macros.h"
#include "strider/core/tensor.h"

namespace strider {

// A new tensor in the same layout.

inline absl::StatusOr<Tensor> CopyToDevice(const Context& context,
                                           const ConstTensorView& view) {
  STRIDER_ASSIGN_OR_RETURN(
      Tensor copy, context.Allocate(view.dtype(), view.shape(), view.layout()));
  STRIDER_RETURN_IF_ERROR(context.Copy(view, copy));
  return copy;
}

// The tensor itself, if it is there already.
inline absl::StatusOr<Tensor> ToDevice(const Context& context, Tensor tensor) {
  if (tensor.device() == context.device()) return tensor;
  return CopyToDevice(context, tensor);
}

}  // namespace strider

#endif  // STRIDER_CORE_TRANSFER_H_
