// Conv2d on a GPU, through cuDNN.

#ifndef STRIDER_OPS_CUDA_FLOAT_CONV_H_
#define STRIDER_OPS_CUDA_FLOAT_CONV_H_

#include <memory>

#include "absl/status/statusor.h"
#include "strider/ops/conv_backend.h"

namespace strider::internal {

absl::StatusOr<std::unique_ptr<FloatConv>> MakeCudaFloatConv(
    const FloatWeights& weights);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CUDA_FLOAT_CONV_H_
