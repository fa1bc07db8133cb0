// The GPU's kernels for steps with constant weights. Both run on Conv2d.

#ifndef STRIDER_MODEL_CUDA_PRODUCTS_H_
#define STRIDER_MODEL_CUDA_PRODUCTS_H_

#include "strider/model/cpu/kernel.h"

namespace strider::model {

absl::StatusOr<Kernel> LowerGpuConv(const Step& step, const Shape& input,
                                    const Context& context);
absl::StatusOr<Kernel> LowerGpuLinear(const Step& step, const Shape& input,
                                      const Context& context);

}  // namespace strider::model

#endif  // STRIDER_MODEL_CUDA_PRODUCTS_H_
