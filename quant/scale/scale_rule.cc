#include "strider/quant/scale/scale_rule.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "strider/core/errors.h"

namespace strider {

absl::StatusOr<ScaleRule> ScaleRule::Create(const ScaleOptions& options) {
  const bool is_signed = options.dtype == DType::kInt8;
  if (!is_signed && options.dtype != DType::kUInt8) {
    return Invalid("dtype is ", options.dtype, " but must be uint8 or int8");
  }
  if (!std::isnormal(options.eps) || options.eps < 0) {
    return Invalid("eps is ", options.eps,
                   " but must be a positive, normal float");
  }
  if (options.symmetric && options.reduce_range && !is_signed) {
    return Invalid(
        "reduce_range cannot be used with symmetric quint8, whose zero point "
        "of 128 would be out of range; use qint8 or an affine scheme");
  }
  const int32_t type_min = is_signed ? -128 : 0;
  const int32_t type_max = type_min + 255;
  const int32_t min = options.quant_min.value_or(type_min);
  const int32_t max = options.quant_max.value_or(type_max);
  if (min < type_min || min > 0 || max < 0 || max > type_max) {
    return Invalid("quant_min..quant_max is ", min, "..", max,
                   " but must include 0 and lie within ", type_min, "..",
                   type_max);
  }

  ScaleRule rule;
  rule.quant_min_ = options.reduce_range ? min >> 1 : min;
  rule.quant_max_ = options.reduce_range ? max >> 1 : max;
  if (rule.quant_min_ == rule.quant_max_) {
    return Invalid("quant_min..quant_max is ", min, "..", max,
                   " but must hold at least two integers",
                   options.reduce_range ? " after reduce_range" : "");
  }
  if (options.symmetric) {
    const bool custom = options.quant_min || options.quant_max;
    const int32_t middle = custom ? (min + max) / 2 : 128;
    rule.symmetric_zero_point_ = is_signed ? 0 : middle;
  }
  rule.eps_ = options.eps;
  return rule;
}

QParams ScaleRule::ForRange(float min, float max) const {
  constexpr float kLargest = std::numeric_limits<float>::max();
  const float low = std::min(min, 0.0F);
  const float high = std::max(max, 0.0F);
  const auto steps = static_cast<float>(quant_max_ - quant_min_);
  if (symmetric_zero_point_) {
    const float scale = std::max(-low, high) / (steps / 2);
    return {std::clamp(scale, eps_, kLargest), *symmetric_zero_point_};
  }
  const float width = high - low;
  const double unbounded =
      std::isfinite(width) ? width / steps : (double{high} - low) / steps;
  const auto scale =
      static_cast<float>(std::clamp<double>(unbounded, eps_, kLargest));
  const auto offset = static_cast<int32_t>(std::nearbyint(low / scale));
  return {scale, std::clamp(quant_min_ - offset, quant_min_, quant_max_)};
}

}  // namespace strider
