// PyTorch's arithmetic from a range of reals to a scale and a zero point.
//
//   absl::StatusOr<ScaleRule> rule =
//       ScaleRule::Create({.dtype = DType::kInt8, .symmetric = true});
//   QParams params = rule->ForRange(-1.5F, 2.0F);

#ifndef STRIDER_QUANT_SCALE_SCALE_RULE_H_
#define STRIDER_QUANT_SCALE_SCALE_RULE_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "strider/core/dtype.h"
#include "strider/quant/qparams.h"

namespace strider {

struct ScaleOptions {
  DType dtype = DType::kUInt8;  // Or kInt8.
  bool symmetric = false;
  // Halves the range of integers, a custom one too.
  bool reduce_range = false;
  // A custom range within the type's, which must include 0.
  std::optional<int32_t> quant_min;
  std::optional<int32_t> quant_max;
  float eps = 0x1p-23F;  // The least scale.
};

class ScaleRule {
 public:
  static absl::StatusOr<ScaleRule> Create(const ScaleOptions& options);

  // For finite `min` and `max`, widened to include 0. The scale is finite.
  QParams ForRange(float min, float max) const;

  int32_t quant_min() const { return quant_min_; }
  int32_t quant_max() const { return quant_max_; }

 private:
  ScaleRule() = default;

  int32_t quant_min_ = 0;
  int32_t quant_max_ = 0;
  std::optional<int32_t> symmetric_zero_point_;  // None for an affine rule.
  float eps_ = 0;
};

}  // namespace strider

#endif  // STRIDER_QUANT_SCALE_SCALE_RULE_H_
