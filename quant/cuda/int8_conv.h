// QuantizedConv2d on a GPU, through cuDNN. Its results are native's wherever
// the sums stay below 2^24, and within 1 elsewhere; a run for which that cannot
// be proven is refused.

#ifndef STRIDER_QUANT_CUDA_INT8_CONV_H_
#define STRIDER_QUANT_CUDA_INT8_CONV_H_

#include <memory>

#include "absl/status/statusor.h"
#include "strider/quant/conv_backend.h"

namespace strider::internal {

absl::StatusOr<std::unique_ptr<Int8Conv>> MakeCudaInt8Conv(
    const Int8Weights& weights);

}  // namespace strider::internal

#endif  // STRIDER_QUANT_CUDA_INT8_CONV_H_
