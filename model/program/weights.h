// Weights that are computed from other weights.

#ifndef STRIDER_MODEL_PROGRAM_WEIGHTS_H_
#define STRIDER_MODEL_PROGRAM_WEIGHTS_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/program/program.h"

namespace strider::model {

// {2, C}: the scales and then the shifts of a batch norm with its statistics.
absl::StatusOr<Tensor> LoadScaleAndShift(const op::BatchNorm& norm);

// Row `i` of a contiguous float32 matrix.
TensorView RowOf(const TensorView& matrix, int64_t i);

// A step that scales and shifts each channel of one input, by finite constants.
struct Affine {
  int input;
  op::BatchNorm norm;  // With its statistics.
};
// A batch norm, or arithmetic with a scalar or with a value for each channel,
// along `axis`. It ignores any clamp.
std::optional<Affine> AffineOf(const Step& step,
                               absl::Span<const ValueInfo> values, int axis);

// Changes the weights and the bias of `product`, which are constant, so that it
// does the work of `norm` too. Nothing is loaded yet.
void FoldBatchNorm(const op::BatchNorm& norm, Step& product);

// A part of `weights`, of that shape. Nothing is loaded yet.
ConstantPtr SliceOf(const ConstantPtr& weights, const Shape& shape,
                    const std::vector<nn::SliceRange>& ranges);

}  // namespace strider::model

#endif  // STRIDER_MODEL_PROGRAM_WEIGHTS_H_
