// The float32 mean over any axes. nn.h states what all the operators share.
//
//   nn::Mean(context, {2, 3}, image, pooled);  // Global average pooling.

#ifndef STRIDER_OPS_NN_REDUCE_H_
#define STRIDER_OPS_NN_REDUCE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"

namespace strider::nn {

// `input` without `axes`, or with 1 in their place under `keep_dims`. A
// negative axis counts from the end, none may repeat, and no axes means none.
absl::StatusOr<Shape> ReducedShape(const Shape& input,
                                   absl::Span<const int64_t> axes,
                                   bool keep_dims);

// The output has either of the two reduced shapes. The mean of nothing is NaN.
absl::Status Mean(Context& context, absl::Span<const int64_t> axes,
                  const ConstTensorView& input, const TensorView& output);

}  // namespace strider::nn

#endif  // STRIDER_OPS_NN_REDUCE_H_
