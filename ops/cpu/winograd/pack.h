// Transforms a 3x3 filter's weights for Winograd's algorithm.

#ifndef STRIDER_OPS_CPU_WINOGRAD_PACK_H_
#define STRIDER_OPS_CPU_WINOGRAD_PACK_H_

#include "absl/status/statusor.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/kernel.h"
#include "strider/ops/cpu/packed_filter.h"

namespace strider::internal {

// `weights` are channels-last, and `side` is 2 or 4. The result is laid out as
// if the points were the taps of a larger kernel, so each panel holds one
// matrix for each point, in the transforms' order.
absl::StatusOr<PackedFilter> PackWinograd(const ConvFilter& filter,
                                          const float* weights, int side,
                                          const GemmKernels& kernels);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_WINOGRAD_PACK_H_
