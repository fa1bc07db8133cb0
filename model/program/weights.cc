#include "strider/model/program/weights.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "strider/core/status_macros.h"
#include "strider/model/graph/recipe.h"
#include "strider/ops/nn/normalize.h"

namespace strider::model {
namespace {

constexpr float kMostFolded = 0x1p30F;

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
      STRIDER_RETURN_IF_ERROR(
          original->fill({to.raw_data(), to.dtype(), original->type.shape}));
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
  return MakeConstant({type, fill,
                       RecipeOf("normalized", type, original, norm.statistics,
                                norm.epsilon, conv.transposed, conv.groups)});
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

std::optional<Affine> AffineOf(const Step& step,
                               absl::Span<const ValueInfo> values, int axis) {
  using enum nn::BinaryOp;
  if (const auto* norm = step.As<op::BatchNorm>()) {
    if (axis != 1 || norm->statistics.empty()) return std::nullopt;
    return Affine{0, *norm};
  }
  const auto* binary = step.As<op::Binary>();
  if (binary == nullptr || binary->second_as || WritesNothing(step))
    return std::nullopt;
  const nn::BinaryOp op = binary->op;
  const int input = values[step.inputs[0]].constant ? 1 : 0;
  const ConstantPtr& constant = values[step.inputs[1 - input]].constant;
  const TensorType& type = step.output_types[0];
  const bool commutes = op == kAdd || op == kMul;
  if (!constant || *values[step.inputs[input]].type != type ||
      !(commutes || (input == 0 && (op == kSub || op == kDiv)))) {
    return std::nullopt;
  }
  const Shape& shape = constant->type.shape;
  const int64_t count = shape.num_elements();
  const int own_axis = axis - (type.shape.rank() - shape.rank());
  if (count != 1 && (own_axis < 0 || shape[own_axis] != count))
    return std::nullopt;
  const absl::StatusOr<Tensor> given = constant->Load();
  if (!given.ok()) return std::nullopt;
  const int64_t channels = type.shape[axis];
  std::vector<float> scales(channels, 1);
  std::vector<float> shifts(channels, 0);
  for (int64_t c = 0; c < channels; ++c) {
    const float value = given->data<float>()[c % count];
    const float result = op == kDiv ? 1 / value : op == kSub ? -value : value;
    // Anything larger could make the weights overflow where no output would.
    if (!(std::abs(result) <= kMostFolded)) return std::nullopt;
    (op == kMul || op == kDiv ? scales : shifts)[c] = result;
  }
  Affine affine = {input, {0}};
  for (const std::vector<float>& row :
       {scales, shifts, std::vector<float>(channels, 0),
        std::vector<float>(channels, 1)}) {
    std::vector<ConstantPtr>& rows = affine.norm.statistics;
    Constant statistic = *ConstantWith({channels}, row);
    statistic.recipe = RecipeOf("affine", op, constant, channels, rows.size());
    rows.push_back(MakeConstant(std::move(statistic)));
  }
  return affine;
}

void FoldBatchNorm(const op::BatchNorm& norm, Step& product) {
  Weights& weights = *WeightsOf(product);
  // A matrix whose channels are its columns is like a transposed filter.
  const auto* conv = product.As<op::Conv>();
  weights.values = Normalized(
      weights.values->type, weights.values, norm,
      conv != nullptr
          ? conv->options
          : ConvolutionOptions{.transposed = weights.channel_axis == 1});
  product.epilogue.bias =
      Normalized(norm.statistics[0]->type, product.epilogue.bias, norm);
}

ConstantPtr SliceOf(const ConstantPtr& weights, const Shape& shape,
                    const std::vector<nn::SliceRange>& ranges) {
  const auto fill = [=](const TensorView& to) -> absl::Status {
    STRIDER_ASSIGN_OR_RETURN(const Tensor whole, weights->Load());
    STRIDER_ASSIGN_OR_RETURN(Context context, Context::Create({.threads = 1}));
    return nn::Slice(context, ranges, whole, to);
  };
  return MakeConstant(
      {{weights->type.dtype, shape}, fill, RecipeOf("slice", weights, ranges)});
}

}  // namespace strider::model
