// The operators that select as many elements as the data has them select. The
// inputs are contiguous, and so are the results, which pass the memory check.

#ifndef STRIDER_MODEL_CPU_SELECTION_H_
#define STRIDER_MODEL_CPU_SELECTION_H_

#include "absl/status/statusor.h"
#include "strider/core/tensor.h"
#include "strider/model/program/ops.h"

namespace strider::model {

// {rank, count}: the positions of the elements that are not zero.
absl::StatusOr<Tensor> FindNonZero(const ConstTensorView& input);

// {count, 3}: the image, the class and the box of each that is kept. `boxes` is
// {images, boxes, 4}, and `scores` is {images, classes, boxes}.
absl::StatusOr<Tensor> SuppressNonMaxima(const op::NonMaxSuppression& op,
                                         const ConstTensorView& boxes,
                                         const ConstTensorView& scores);

}  // namespace strider::model

#endif  // STRIDER_MODEL_CPU_SELECTION_H_
