#include "strider/quant/conv_backend.h"

#include <cmath>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/quant/qparams_checks.h"

namespace strider::internal {

absl::Status CheckInt8Views(Device device, const QuantizedInput& input,
                            const QuantizedOutput& output,
                            const QuantizedPostOps& post) {
  STRIDER_RETURN_IF_ERROR(
      CheckQuantized("input", input.values, input.params, device));
  if (Extras::Of(post.extras).float_output) {
    STRIDER_RETURN_IF_ERROR(
        CheckView("output", output.values, DType::kFloat32));
    return post.residual
               ? CheckView("residual", post.residual->values, DType::kFloat32)
               : absl::OkStatus();
  }
  STRIDER_RETURN_IF_ERROR(
      CheckQuantized("output", output.values, output.params, device));
  if (!post.residual) return absl::OkStatus();
  const auto& [values, params] = *post.residual;
  STRIDER_RETURN_IF_ERROR(CheckQuantized("residual", values, params, device));
  if (std::isinf(params.scale * 255)) {
    return Invalid("residual scale is ", params.scale,
                   " but 255 times it must be finite");
  }
  return absl::OkStatus();
}

}  // namespace strider::internal
