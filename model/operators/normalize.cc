#include "strider/ops/nn/normalize.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/fused.h"
#include "strider/model/operators/table.h"
#include "strider/ops/nn/movement.h"

namespace strider::model {
namespace {

absl::StatusOr<ScaleAndShift> AllocateScaleAndShift(const Shape& shape) {
  STRIDER_ASSIGN_OR_RETURN(Tensor scale,
                           Tensor::Allocate(DType::kFloat32, shape));
  STRIDER_ASSIGN_OR_RETURN(Tensor shift,
                           Tensor::Allocate(DType::kFloat32, shape));
  return ScaleAndShift{std::move(scale), std::move(shift)};
}

absl::StatusOr<Kernel> PrepareBatchNorm(float epsilon, bool constant,
                                        const Context& /*context*/,
                                        absl::Span<const Operand> operands) {
  STRIDER_ASSIGN_OR_RETURN(
      ScaleAndShift made, constant
                              ? LoadScaleAndShift(operands, epsilon)
                              : AllocateScaleAndShift(operands[1].type->shape));
  const auto folded = std::make_shared<ScaleAndShift>(std::move(made));
  return Kernel{[=](const KernelArgs& args) -> absl::Status {
    if (!constant) {
      STRIDER_RETURN_IF_ERROR(nn::FoldBatchNorm(
          {args.in[1], args.in[2], args.in[3], args.in[4], epsilon},
          folded->scale, folded->shift));
    }
    return nn::ScaleShift(args.context, args.in[0], folded->scale,
                          folded->shift, args.out[0], args.clamp);
  }};
}

absl::StatusOr<Binding> BindBatchNorm(Call& call) {
  call.Ignore("momentum");
  call.Ignore("is_test");
  if (call.Int("training_mode", 0) != 0 || call.outputs() > 1) {
    return Unsupported("training mode");
  }
  if (call.Int("spatial", 1) != 1) return Unsupported("spatial = 0");
  const Shape& input = call.shape(0);
  bool constant = true;
  for (int i = 1; i <= 4; ++i) {
    if (input.rank() < 2 || call.shape(i) != Shape{input[1]}) {
      return Invalid("input ", input.ToString(), " does not have the ",
                     call.shape(i).ToString(), " channels of the weights");
    }
    constant = constant && call.IsFixed(i);
  }
  return Binding{
      .outputs = {call.type(0)},
      .cost = {.flops = 2 * input.num_elements()},
      .prepare = std::bind_front(
          PrepareBatchNorm, call.Float("epsilon", kDefaultEpsilon), constant),
      .first_packed_input = constant ? 1 : kAny,
      .in_place = {0},
      .takes_clamp = true};
}

// Layer norm's optional outputs serve training, so a plain loop will do. It
// borrows the first output to put the input in row-major order.
absl::Status WriteStatistics(const KernelArgs& args, float epsilon) {
  STRIDER_RETURN_IF_ERROR(nn::Copy(args.context, args.in[0], args.out[0]));
  const absl::Span<const float> values = args.out[0].elements<float>();
  const int64_t lines = args.out[1].shape().num_elements();
  for (int64_t i = 0; i < lines; ++i) {
    const int64_t length = values.size() / lines;
    const absl::Span<const float> line = values.subspan(i * length, length);
    double sum = 0;
    double squares = 0;
    for (const float value : line) sum += value;
    const double mean = sum / length;
    for (const float value : line) squares += (value - mean) * (value - mean);
    args.out[1].data<float>()[i] = mean;
    if (args.out.size() > 2) {
      args.out[2].data<float>()[i] = 1 / std::sqrt(squares / length + epsilon);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Binding> BindLayerNorm(Call& call) {
  const Shape& input = call.shape(0);
  STRIDER_ASSIGN_OR_RETURN(const int axis,
                           AxisIn(input.rank(), call.Int("axis", -1)));
  if (call.Int("stash_type", 1) != 1) return Unsupported("stash_type");
  const Shape normalized(input.dims().subspan(axis));
  const bool has_bias = call.Has(2);
  if (call.shape(1) != normalized ||
      (has_bias && call.shape(2) != normalized)) {
    return Unsupported("weights that are not of the normalized shape");
  }
  const float epsilon = call.Float("epsilon", kDefaultEpsilon);
  Binding binding = {
      .outputs = {call.type(0)},
      .cost = {.flops = (has_bias ? 7 : 6) * input.num_elements()},
      .run = [=](const KernelArgs& args) -> absl::Status {
        if (args.out.size() > 1) {
          STRIDER_RETURN_IF_ERROR(WriteStatistics(args, epsilon));
        }
        nn::LayerNormOptions options = {
            .axis = axis, .epsilon = epsilon, .weight = args.in[1]};
        if (has_bias) options.bias = args.in[2];
        return nn::LayerNorm(args.context, options, args.in[0], args.out[0]);
      }};
  if (call.outputs() == 1) {
    binding.in_place = {0};
  } else {
    Shape statistics = input;
    for (int i = axis; i < input.rank(); ++i) statistics[i] = 1;
    binding.outputs.resize(std::min(call.outputs(), 3),
                           {DType::kFloat32, statistics});
    binding.layout = Layout::kContiguous;
  }
  return binding;
}

absl::StatusOr<Binding> BindSoftmax(Call& call) {
  const Shape& input = call.shape(0);
  // Before opset 13, the axes from `axis` on count as one.
  const bool flattens = call.opset() < 13;
  STRIDER_ASSIGN_OR_RETURN(
      const int axis,
      AxisIn(input.rank(), call.Int("axis", flattens ? 1 : -1)));
  Binding binding = {.outputs = {call.type(0)},
                     .cost = {.flops = 5 * input.num_elements()}};
  if (flattens && axis < input.rank() - 1) {
    const Shape matrix = {Shape(input.dims().first(axis)).num_elements(),
                          Shape(input.dims().subspan(axis)).num_elements()};
    binding.layout = Layout::kContiguous;
    binding.run = [matrix](const KernelArgs& args) -> absl::Status {
      STRIDER_RETURN_IF_ERROR(nn::Copy(args.context, args.in[0], args.out[0]));
      const TensorView rows = Reshaped(args.out[0], matrix);
      return nn::Softmax(args.context, 1, rows, rows);
    };
  } else {
    binding.in_place = {0};
    binding.run = [axis](const KernelArgs& args) {
      return nn::Softmax(args.context, axis, args.in[0], args.out[0]);
    };
  }
  return binding;
}

constexpr Operator kOperators[] = {
    {.name = "BatchNormalization",
     .bind = BindBatchNorm,
     .min_inputs = 5,
     .max_inputs = 5,
     .learnable_inputs = 3},
    {"LayerNormalization", BindLayerNorm, 2, 3},
    {"Softmax", BindSoftmax},
};

}  // namespace

absl::StatusOr<ScaleAndShift> LoadScaleAndShift(
    absl::Span<const Operand> operands, float epsilon) {
  std::vector<Tensor> weights;
  for (const Operand& operand : operands.subspan(1)) {
    STRIDER_ASSIGN_OR_RETURN(Tensor tensor, operand.constant->Load());
    weights.push_back(std::move(tensor));
  }
  STRIDER_ASSIGN_OR_RETURN(ScaleAndShift folded,
                           AllocateScaleAndShift(weights[0].shape()));
  STRIDER_RETURN_IF_ERROR(nn::FoldBatchNorm(
      {weights[0], weights[1], weights[2], weights[3], epsilon}, folded.scale,
      folded.shift));
  return folded;
}

absl::Span<const Operator> NormalizeOperators() { return kOperators; }

}  // namespace strider::model
