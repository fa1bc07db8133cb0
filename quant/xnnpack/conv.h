// The XNNPACK backend's int8 convolution. Its results are within 1 of native's,
// or with a residual within 2 + residual scale / output scale / 2.

#ifndef STRIDER_QUANT_XNNPACK_CONV_H_
#define STRIDER_QUANT_XNNPACK_CONV_H_

#include <memory>

#include "absl/status/statusor.h"
#include "strider/quant/conv_backend.h"

namespace strider::internal {

// The first run packs the weights, because the packing holds the scales.
absl::StatusOr<std::unique_ptr<Int8Conv>> MakeXnnpackInt8Conv(
    const Int8Weights& weights);

}  // namespace strider::internal

#endif  // STRIDER_QUANT_XNNPACK_CONV_H_
