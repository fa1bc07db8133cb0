// Float32 2-D pooling of {N, C, H, W}, with the meanings of torch.nn.
//
//   nn::MaxPool(context, {.kernel = {3, 3}, .stride = {2, 2},
//                         .padding = Padding::Of(1, 1)}, input, output);
//
// nn.h states what all the operators share. For global average pooling of any
// rank, see Mean() in reduce.h.

#ifndef STRIDER_OPS_NN_POOL_H_
#define STRIDER_OPS_NN_POOL_H_

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv_options.h"

namespace strider::nn {

struct PoolOptions {
  Size2d kernel = {1, 1};
  Size2d stride = {1, 1};  // Unlike PyTorch's, it does not follow the kernel.
  Padding padding;
  Size2d dilation = {1, 1};
  // Keeps a last window that overhangs the padding, unless it would start
  // beyond the input.
  bool ceil_mode = false;
  // Whether an average counts the padding as zeros. It never counts overhang.
  bool count_include_pad = false;
};

absl::StatusOr<Shape> PoolOutputShape(const PoolOptions& options,
                                      const Shape& input);

// A window with a NaN gives NaN, and one that holds only padding gives -inf.
absl::Status MaxPool(Context& context, const PoolOptions& options,
                     const ConstTensorView& input, const TensorView& output);

// A window that holds only padding gives 0.
absl::Status AveragePool(Context& context, const PoolOptions& options,
                         const ConstTensorView& input,
                         const TensorView& output);

// The output's height and width choose the windows: along an axis of I inputs
// and O outputs, window i is [floor(i I / O), ceil((i + 1) I / O)). An output
// of {N, C, 1, 1} makes them global.
absl::Status AdaptiveAveragePool(Context& context, const ConstTensorView& input,
                                 const TensorView& output);
absl::Status AdaptiveMaxPool(Context& context, const ConstTensorView& input,
                             const TensorView& output);

}  // namespace strider::nn

#endif  // STRIDER_OPS_NN_POOL_H_
