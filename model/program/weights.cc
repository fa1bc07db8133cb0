#include "strider/model/program/weights.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "strider/core/status_macros.h"
#include "strider/ops/nn/normalize.h"

namespace strider::model {
namespace {

// `original` (zeros if null) with each output channel scaled as `norm` would,
// and shifted too if it is a bias.
ConstantPtr Normalized(const TensorType& type, const ConstantPtr& original,
                       const op::BatchNorm& norm,
                       const ConvolutionOptions& conv = {}) {
  const auto fill = [=](const TensorView& to) -> absl::Status {
    STRIDER_ASSIGN_OR_RETURN(Tensor folded, LoadScaleAndShift(norm));
    const float* scales = RowOf(folded, 0).data<float>();
    const float* shifts = RowOf(folded, 1).data<float>();
    const absl::Span<float> values = to.elements<float>();
    if (original) {
      STRIDER_RETURN_IF_ERROR(original->fill(to));
    } else {
      std::ranges::fill(values, 0.0F);
    }
    // A run of values has one channel.
    const Shape& shape = type.shape;
    const int64_t runs = shape[0] * (conv.transposed ? shape[1] : 1);
    const int64_t length = values.size() / runs;
    for (int64_t i = 0; i < runs; ++i) {
      const int64_t c = conv.transposed
                            ? i / (runs / conv.groups) * shape[1] + i % shape[1]
                            : i;
      for (float& value : values.subspan(i * length, length)) {
        value *= scales[c];
      }
      if (shape.rank() == 1) values[c] += shifts[c];
    }
    return absl::OkStatus();
  };
  return MakeConstant({type, fill});
}

}  // namespace

TensorView RowOf(const TensorView& matrix, int64_t i) {
  const int64_t length = matrix.shape()[1];
  return {matrix.data<float>() + i * length, {length}};
}

absl::StatusOr<Tensor> LoadScaleAndShift(const op::BatchNorm& norm) {
  std::vector<Tensor> rows;
  for (const ConstantPtr& constant : norm.statistics) {
    STRIDER_ASSIGN_OR_RETURN(Tensor row, constant->Load());
    rows.push_back(std::move(row));
  }
  STRIDER_ASSIGN_OR_RETURN(
      Tensor folded,
      Tensor::Allocate(DType::kFloat32, {2, rows[0].shape()[0]}));
  STRIDER_RETURN_IF_ERROR(
      nn::FoldBatchNorm({rows[0], rows[1], rows[2], rows[3], norm.epsilon},
                        RowOf(folded, 0), RowOf(folded, 1)));
  return folded;
}

void FoldBatchNorm(const op::BatchNorm& norm, Step& conv) {
  ConstantPtr& weights = WeightsOf(conv)->values;
  weights =
      Normalized(weights->type, weights, norm, conv.As<op::Conv>()->options);
  conv.epilogue.bias =
      Normalized(norm.statistics[0]->type, conv.epilogue.bias, norm);
}

ConstantPtr SliceOf(const ConstantPtr& weights, const Shape& shape,
                    const std::vector<nn::SliceRange>& ranges) {
  const auto fill = [=](const TensorView& to) -> absl::Status {
    STRIDER_ASSIGN_OR_RETURN(const Tensor whole, weights->Load());
    STRIDER_ASSIGN_OR_RETURN(Context context, Context::Create({.threads = 1}));
    return nn::Slice(context, ranges, whole, to);
  };
  return MakeConstant({{weights->type.dtype, shape}, fill});
}

}  // namespace strider::model
