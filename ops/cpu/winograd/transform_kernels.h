// The Winograd transforms of one instruction set:
// KernelsFor<TransformKernels>(isa).
//
// A square of m x m outputs, m being 2 or 4, has (m + 2)^2 inputs, and as many
// points in the transformed domain, where convolution is a plain product.

#ifndef STRIDER_OPS_CPU_WINOGRAD_TRANSFORM_KERNELS_H_
#define STRIDER_OPS_CPU_WINOGRAD_TRANSFORM_KERNELS_H_

#include <cstdint>

#include "strider/ops/cpu/float_kernels.h"

namespace strider::internal {

// One square's pixels in a tensor. Strides are in floats.
struct Square {
  int64_t offset;  // Of the top left pixel's first channel; may be in padding.
  int64_t row_stride;
  int64_t column_stride;
  int64_t channel_stride;
  int64_t channels;
  // Bit i says whether row i, or column i, is inside the tensor.
  uint32_t rows;
  uint32_t columns;
};

// `points` holds each point's channels, in whole vectors, `point_stride` apart.
// They are in column-major order.
struct Transforms {
  void (*input)(const float* input, const Square& square, float* points,
                int64_t point_stride);
  // The epilogue's bias is that of the square's first channel.
  void (*output)(const float* points, int64_t point_stride,
                 const Square& square, const FloatEpilogueArgs& epilogue,
                 const float* residual, float* output);
};

struct TransformKernels {
  Transforms two;
  Transforms four;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_WINOGRAD_TRANSFORM_KERNELS_H_
