// The native backend's int8 convolution: picks exact arithmetic for each input.

#ifndef STRIDER_QUANT_CPU_NATIVE_CONV_H_
#define STRIDER_QUANT_CPU_NATIVE_CONV_H_

#include <memory>

#include "absl/status/statusor.h"
#include "strider/quant/conv_backend.h"

namespace strider::internal {

// Packs the fastest form for the default instruction set.
absl::StatusOr<std::unique_ptr<Int8Conv>> MakeNativeInt8Conv(
    const Int8Weights& weights);

}  // namespace strider::internal

#endif  // STRIDER_QUANT_CPU_NATIVE_CONV_H_
