#include "strider/quant/qparams_checks.h"

#include <cmath>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"

namespace strider::internal {
namespace {

absl::Status CheckValues(const char* role, const ConstTensorView& values,
                         Device device) {
  if (values.dtype() != DType::kUInt8 && values.dtype() != DType::kInt8) {
    return Invalid(role, " is ", values.dtype(), " but must be uint8 or int8");
  }
  return CheckView(role, values, device);
}

absl::Status CheckParams(const char* role, DType dtype, const QParams& params,
                         std::optional<int64_t> channel) {
  const auto where = [&] {
    return channel ? absl::StrCat(" of channel ", *channel) : std::string();
  };
  if (!(params.scale > 0) || std::isinf(params.scale)) {
    return Invalid(role, " scale", where(), " is ", params.scale,
                   " but must be positive and finite");
  }
  const int32_t min = QuantizedMin(dtype);
  if (params.zero_point < min || params.zero_point > min + 255) {
    return Invalid(role, " zero point", where(), " is ", params.zero_point,
                   " but must be from ", min, " to ", min + 255, " for ",
                   dtype);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckQuantized(const char* role, const ConstTensorView& values,
                            const QParams& params, Device device) {
  STRIDER_RETURN_IF_ERROR(CheckValues(role, values, device));
  return CheckParams(role, values.dtype(), params, std::nullopt);
}

absl::Status CheckQuantized(const char* role, const ConstTensorView& values,
                            const Quantization& quantization) {
  const auto count = static_cast<int64_t>(quantization.params.size());
  if (!quantization.axis) {
    if (count == 1) return CheckQuantized(role, values, quantization.params[0]);
    return Invalid(role, " has ", count,
                   " scales but must have 1, being quantized per tensor");
  }
  STRIDER_RETURN_IF_ERROR(CheckValues(role, values, Device::Cpu()));
  const Shape& shape = values.shape();
  const int axis = *quantization.axis;
  if (axis < -shape.rank() || axis >= shape.rank()) {
    return Invalid(role, " channel axis is ", axis,
                   " but must be an axis of shape ", shape);
  }
  const int64_t channels = shape[ChannelAxis(quantization, shape)];
  if (count != channels) {
    return Invalid(role, " has ", count,
                   " scales but must have one for each of the ", channels,
                   " channels along axis ", axis);
  }
  for (int64_t c = 0; c < count; ++c) {
    STRIDER_RETURN_IF_ERROR(
        CheckParams(role, values.dtype(), quantization.params[c], c));
  }
  return absl::OkStatus();
}

absl::Status CheckQuantizedWeights(const ConstTensorView& weights,
                                   const Quantization& quantization, int axis) {
  if (quantization.axis && ChannelAxis(quantization, weights.shape()) != axis) {
    return Invalid("weight channel axis is ", *quantization.axis,
                   " but must be ", axis, ", the output channels");
  }
  return CheckQuantized("weight", weights, quantization);
}

int ChannelAxis(const Quantization& quantization, const Shape& shape) {
  const int axis = quantization.axis.value_or(0);
  return axis < 0 ? axis + shape.rank() : axis;
}

}  // namespace strider::internal
