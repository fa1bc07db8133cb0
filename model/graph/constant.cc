#include "strider/model/graph/constant.h"

#include <atomic>
#include <utility>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/recipe.h"

namespace strider::model {
namespace {

// All that constant folding computes at once is smaller.
constexpr int64_t kMostBytesInRecipe = 2048;

// `owner` keeps the values alive.
ConstantPtr Holding(const ConstTensorView& values,
                    std::shared_ptr<const void> owner) {
  const TensorType type = {values.dtype(), values.shape()};
  const std::string_view bytes(static_cast<const char*>(values.raw_data()),
                               type.bytes());
  const auto fill = [bytes, owner = std::move(owner)](const TensorView& to) {
    bytes.copy(static_cast<char*>(to.raw_data()), bytes.size());
    return absl::OkStatus();
  };
  return MakeConstant({type, fill,
                       type.bytes() <= kMostBytesInRecipe
                           ? RecipeOf("values", type, bytes)
                           : ""});
}

}  // namespace

absl::StatusOr<Tensor> Constant::Load() const {
  STRIDER_ASSIGN_OR_RETURN(Tensor tensor,
                           Tensor::Allocate(type.dtype, type.shape));
  if (type.bytes() > 0) STRIDER_RETURN_IF_ERROR(fill(tensor));
  return tensor;
}

ConstantPtr MakeConstant(Constant constant) {
  static std::atomic<uint64_t> count{0};
  if (constant.recipe.empty()) constant.recipe = RecipeOf("#", count++);
  return std::make_shared<const Constant>(std::move(constant));
}

ConstantPtr ConstantWith(const ConstTensorView& values) {
  const auto* first = static_cast<const char*>(values.raw_data());
  const auto kept = std::make_shared<const std::vector<char>>(
      first, first + TensorType{values.dtype(), values.shape()}.bytes());
  return Holding({kept->data(), values.dtype(), values.shape()}, kept);
}

ConstantPtr ConstantOf(Tensor tensor) {
  const auto kept = std::make_shared<const Tensor>(std::move(tensor));
  return Holding(*kept, kept);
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
