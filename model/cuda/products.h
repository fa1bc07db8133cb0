// The GPU's operators with weights. Both run on Conv2d.

#ifndef STRIDER_MODEL_CUDA_PRODUCTS_H_
#define STRIDER_MODEL_CUDA_PRODUCTS_H_

#include "strider/model/cuda/operators.h"

namespace strider::model {

absl::StatusOr<KernelMaker> LowerConv(Call& call, const Binding& binding);

// A Gemm or a MatMul that is a fully connected layer.
absl::StatusOr<KernelMaker> LowerGemm(Call& call, const Binding& binding);

}  // namespace strider::model

#endif  // STRIDER_MODEL_CUDA_PRODUCTS_H_
