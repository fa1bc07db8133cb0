// The XNNPACK backend's float convolution.

#ifndef STRIDER_OPS_XNNPACK_CONV_H_
#define STRIDER_OPS_XNNPACK_CONV_H_

#include <memory>

#include "absl/status/statusor.h"
#include "strider/ops/conv_backend.h"

namespace strider::internal {

// The first run packs the weights, because the packing holds the activation.
absl::StatusOr<std::unique_ptr<FloatConv>> MakeXnnpackFloatConv(
    const FloatWeights& weights);

}  // namespace strider::internal

#endif  // STRIDER_OPS_XNNPACK_CONV_H_
