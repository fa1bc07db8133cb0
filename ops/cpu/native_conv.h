// The native backend's float convolution: picks an algorithm for each shape.

#ifndef STRIDER_OPS_CPU_NATIVE_CONV_H_
#define STRIDER_OPS_CPU_NATIVE_CONV_H_

#include <memory>

#include "absl/status/statusor.h"
#include "strider/ops/conv_backend.h"

namespace strider::internal {

// Packs for the default instruction set, unless the shape decides how.
absl::StatusOr<std::unique_ptr<FloatConv>> MakeNativeFloatConv(
    const FloatWeights& weights);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_NATIVE_CONV_H_
