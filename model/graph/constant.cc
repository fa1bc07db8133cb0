#include "strider/model/graph/constant.h"

#include <cstring>
#include <utility>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::model {

absl::StatusOr<Tensor> Constant::Load() const {
  STRIDER_ASSIGN_OR_RETURN(Tensor tensor,
                           Tensor::Allocate(type.dtype, type.shape));
  if (type.bytes() > 0) STRIDER_RETURN_IF_ERROR(fill(tensor));
  return tensor;
}

ConstantPtr MakeConstant(Constant constant) {
  return std::make_shared<const Constant>(std::move(constant));
}

ConstantPtr ConstantOf(Tensor tensor) {
  const TensorType type = {tensor.dtype(), tensor.shape()};
  auto kept = std::make_shared<const Tensor>(std::move(tensor));
  return MakeConstant(
      {type, [kept, bytes = type.bytes()](const TensorView& to) {
         std::memcpy(to.raw_data(), kept->view().raw_data(), bytes);
         return absl::OkStatus();
       }});
}

absl::StatusOr<float> ScalarOf(const Constant& constant) {
  const TensorType& type = constant.type;
  if (type.dtype != DType::kFloat32 || type.shape.num_elements() != 1) {
    return Invalid("expected one float32, not ", type.dtype, " ", type.shape);
  }
  STRIDER_ASSIGN_OR_RETURN(const Tensor value, constant.Load());
  return *value.data<float>();
}

}  // namespace strider::model
