#include "strider/model/program/step.h"

#include <algorithm>
#include <utility>

#include "strider/core/arithmetic.h"
#include "strider/ops/nn/functions.h"

namespace strider::model {

Step UnaryStep(const TensorType& type, const nn::UnaryFunction& function) {
  const int flops = internal::FunctionRowOf(function.op)->flops;
  return {op::Unary{function},
          {type},
          {.flops = SaturatingProduct(type.shape.num_elements(), flops),
           .bytes_read = type.bytes()}};
}

Step ReshapeStep(const TensorType& output) {
  return {op::Reshape{}, {output}, {.bytes_read = 0, .bytes_written = 0}};
}

bool IsBinary(const Step& step, nn::BinaryOp op) {
  const auto* binary = step.As<op::Binary>();
  return binary != nullptr && binary->op == op && !binary->second_as;
}

std::optional<Cut> CutOf(const Step& step, const Shape& input) {
  const auto* slice = step.As<op::Slice>();
  if (slice == nullptr || slice->ranges.size() != 1 ||
      slice->ranges[0].step != 1)
    return std::nullopt;
  const nn::SliceRange& range = slice->ranges[0];
  const auto axis =
      static_cast<int>(range.axis + (range.axis < 0 ? input.rank() : 0));
  return Cut{axis, std::clamp<int64_t>(
                       range.start + (range.start < 0 ? input[axis] : 0), 0,
                       input[axis])};
}

std::optional<Activation> ClampOf(const Step& step) {
  const auto* unary = step.As<op::Unary>();
  if (unary == nullptr) return std::nullopt;
  const auto [op, min, max] = unary->function;
  if (op == nn::UnaryOp::kRelu) return Activation::Relu();
  if (op == nn::UnaryOp::kClip && min <= max) return Activation{min, max};
  return std::nullopt;
}

const Weights* WeightsOf(const Step& step) {
  if (const auto* linear = step.As<op::Linear>()) return &linear->weights;
  const auto* conv = step.As<op::Conv>();
  return conv != nullptr && conv->weights.values ? &conv->weights : nullptr;
}

Weights* WeightsOf(Step& step) {
  return const_cast<Weights*>(WeightsOf(std::as_const(step)));
}

int ChannelAxisOf(const Step& product) {
  return product.As<op::Conv>() ? 1 : product.output_types[0].shape.rank() - 1;
}

int64_t WeightBytes(const Step& step) {
  int64_t bytes = step.epilogue.bias ? step.epilogue.bias->type.bytes() : 0;
  if (const Weights* weights = WeightsOf(step)) {
    bytes += weights->values->type.bytes();
  } else if (const auto* norm = step.As<op::BatchNorm>()) {
    for (const ConstantPtr& row : norm->statistics) bytes += row->type.bytes();
  } else if (const auto* recurrent = step.As<op::Recurrent>()) {
    bytes += recurrent->weights ? recurrent->weights->type.bytes() : 0;
  }
  return bytes;
}

bool WritesNothing(const Step& step) {
  return std::ranges::all_of(step.output_types, [](const TensorType& type) {
    return type.bytes() == 0;
  });
}

}  // namespace strider::model
