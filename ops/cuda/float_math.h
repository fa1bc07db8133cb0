// How cuDNN multiplies floats, and the layout that its kernels for that have.

#ifndef STRIDER_OPS_CUDA_FLOAT_MATH_H_
#define STRIDER_OPS_CUDA_FLOAT_MATH_H_

#include "strider/core/cuda/gpu.h"
#include "strider/ops/conv_options.h"

namespace strider::cuda {

inline bool AllowsTf32(const Gpu& gpu, Precision precision) {
  return gpu.allow_tf32() || precision == Precision::kFast;
}

// Tensor cores read channels-last. The kernels of plain multiply-adds, and
// Winograd's, read planes, and cuDNN transposes anything else around them.
inline Layout BestLayout(const Gpu& gpu, Precision precision) {
  return AllowsTf32(gpu, precision) ? Layout::kChannelsLast
                                    : Layout::kContiguous;
}

}  // namespace strider::cuda

#endif  // STRIDER_OPS_CUDA_FLOAT_MATH_H_
