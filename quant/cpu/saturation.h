// Without VNNI, x86 adds byte products in int16, which can saturate. But few
// weights are large enough for that. Moving those to extra k-steps at the end
// of their panel makes the fast instructions exact.

#ifndef STRIDER_QUANT_CPU_SATURATION_H_
#define STRIDER_QUANT_CPU_SATURATION_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "strider/ops/cpu/direct/packed_filter.h"

namespace strider::internal {

struct Int16Sums {
  int32_t max_input;  // At most 255.
  // Whether two k-steps, so four products, share a sum. Otherwise it is two.
  bool doubled;
};

// How many extra k-steps an average panel of these bytes would need.
double MeanExtraSteps(const PackedFilter& bytes, const Int16Sums& sums);

// The same filter, with those steps.
absl::StatusOr<PackedFilter> WithoutSaturation(const PackedFilter& bytes,
                                               const Int16Sums& sums);

}  // namespace strider::internal

#endif  // STRIDER_QUANT_CPU_SATURATION_H_
