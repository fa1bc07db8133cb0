// Packs float weights for each arithmetic of direct convolution.

#ifndef STRIDER_OPS_CPU_FLOAT_PACKING_H_
#define STRIDER_OPS_CPU_FLOAT_PACKING_H_

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/ops/cpu/direct/packed_filter.h"

namespace strider::internal {

// Whether they can be cut into int16s or bfloat16s: all are finite, and neither
// so large nor all so small that the parts or their scales would lose range.
bool CanBeCut(absl::Span<const float> weights);

// `weights` are channels-last.
absl::StatusOr<PackedFilter> PackFloats(const ConvFilter& filter,
                                        const GemmMethod& method,
                                        const float* weights);
absl::StatusOr<PackedFilter> PackFloats(const ConvFilter& filter,
                                        const LanewiseKernels& kernels,
                                        const float* weights);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_FLOAT_PACKING_H_
