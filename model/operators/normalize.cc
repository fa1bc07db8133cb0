#include <algorithm>
#include <utility>
#include <vector>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

constexpr float kDefaultEpsilon = 1e-5F;

// Exporters standardize weights this way, which then folds into a constant.
absl::StatusOr<Step> NormalizeByOwnStatistics(Call& call, float epsilon,
                                              float momentum) {
  Integers axes = Axes(0, call.shape(0).rank());
  axes.erase(axes.begin() + 1);
  Expansion e(call);
  const ValueId x = e.Input(0);
  const ValueId mean = e.Op("ReduceMean", {x, e.List(axes)});
  const ValueId deviation = e.Op("Sub", {x, mean});
  const ValueId variance =
      e.Op("ReduceMean", {e.Op("Mul", {deviation, deviation}), e.List(axes)});
  const ValueId own[] = {e.Reshape(mean, call.shape(1)),
                         e.Reshape(variance, call.shape(1))};
  std::vector<ValueId> results = {
      e.Op("BatchNormalization", {x, e.Input(1), e.Input(2), own[0], own[1]},
           {{"epsilon", epsilon}})};
  for (const int i : {0, 1}) {
    results.push_back(
        e.Op("Add", {e.Op("Mul", {e.Input(3 + i), e.Scalar(momentum)}),
                     e.Op("Mul", {own[i], e.Scalar(1 - momentum)})}));
  }
  return e.Finish(results);
}

absl::StatusOr<Step> BindBatchNorm(Call& call) {
  call.Ignore("is_test");
  if (call.Int("spatial", 1) != 1) return Unsupported("spatial = 0");
  const Shape& input = call.shape(0);
  bool constant = true;
  for (int i = 1; i <= 4; ++i) {
    if (input.rank() < 2 || call.shape(i) != Shape{input[1]}) {
      return Invalid("input ", input, " does not have the ", call.shape(i),
                     " channels of the weights");
    }
    constant = constant && call.IsFixed(i);
  }
  op::BatchNorm norm = {call.Float("epsilon", kDefaultEpsilon)};
  const float momentum = call.Float("momentum", 0.9F);
  // Before opset 14, the further outputs asked for training.
  if (call.Flag("training_mode", call.opset() < 14 && call.outputs() > 1)) {
    return NormalizeByOwnStatistics(call, norm.epsilon, momentum);
  }
  for (int i = 1; constant && i <= 4; ++i)
    norm.statistics.push_back(call.Take(i));
  return Step{
      std::move(norm), {call.type(0)}, {.flops = 2 * input.num_elements()}};
}

// Statistics are taken in float32 or better, whatever `stash_type` asks.
template <bool kRootMeanSquare>
absl::StatusOr<Step> BindLayerNorm(Call& call) {
  call.Ignore("stash_type");
  const Shape& input = call.shape(0);
  STRIDER_ASSIGN_OR_RETURN(const int axis,
                           AxisIn(input.rank(), call.Int("axis", -1)));
  Step step = {op::LayerNorm{axis, call.Float("epsilon", kDefaultEpsilon),
                             kRootMeanSquare},
               {call.type(0)},
               {.flops = (kRootMeanSquare ? 3 : 5) * input.num_elements()}};
  Shape statistics = input;
  for (int i = axis; i < input.rank(); ++i) statistics[i] = 1;
  step.output_types.resize(kRootMeanSquare ? 1 : std::min(call.outputs(), 3),
                           {DType::kFloat32, statistics});
  const Shape normalized(input.dims().subspan(axis));
  const bool has_bias = call.Has(2);
  if (call.shape(1) == normalized &&
      (!has_bias || call.shape(2) == normalized)) {
    step.cost.flops += (has_bias ? 2 : 1) * input.num_elements();
    return step;
  }
  Expansion e(call);
  std::vector<ValueId> results = e.Emit(step, {e.Input(0)});
  for (int i = 1; call.Has(i); ++i) {
    STRIDER_RETURN_IF_ERROR(
        CheckBroadcasts(i == 1 ? "scale" : "bias", call.shape(i), input));
    results[0] = e.Op(i == 1 ? "Mul" : "Add", {results[0], e.Input(i)});
  }
  return e.Finish(results);
}

absl::StatusOr<Step> GroupNormStep(Call& call, int64_t groups) {
  const Shape& input = call.shape(0);
  if (input.rank() < 2 || groups < 1 || input[1] % groups != 0) {
    return Invalid("input ", input, " does not have ", groups,
                   " equal groups of channels");
  }
  Step step = {op::GroupNorm{groups, call.Float("epsilon", kDefaultEpsilon)},
               {call.type(0)},
               {.flops = 7 * input.num_elements()}};
  const Shape row = {call.op() == "GroupNormalization" && call.opset() < 21
                         ? groups
                         : input[1]};
  if (call.shape(1) != row || call.shape(2) != row) {
    return Invalid("scale and bias are ", call.shape(1), " and ", call.shape(2),
                   " but must be ", row);
  }
  if (row[0] == input[1]) return step;
  Expansion e(call);
  const auto by_channel = [&](int i) {
    const ValueId column = e.Reshape(e.Input(i), {groups, 1});
    return e.Reshape(e.Expand(column, {groups, input[1] / groups}), {input[1]});
  };
  return e.Finish(e.Emit(step, {e.Input(0), by_channel(1), by_channel(2)}));
}

absl::StatusOr<Step> BindGroupNorm(Call& call) {
  call.Ignore("stash_type");
  STRIDER_ASSIGN_OR_RETURN(const int64_t groups, call.Positive("num_groups"));
  return GroupNormStep(call, groups);
}

absl::StatusOr<Step> BindInstanceNorm(Call& call) {
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("the rank", call.shape(0).rank(), 2));
  return GroupNormStep(call, std::max<int64_t>(1, call.shape(0)[1]));
}

// Before opset 13, the axes from `axis` on count as one.
absl::StatusOr<op::Softmax> ReadSoftmax(Call& call) {
  const int rank = call.shape(0).rank();
  const bool flattens = call.opset() < 13;
  STRIDER_ASSIGN_OR_RETURN(const int axis,
                           AxisIn(rank, call.Int("axis", flattens ? 1 : -1)));
  return op::Softmax{axis, flattens && axis < rank - 1};
}

absl::StatusOr<Step> BindSoftmax(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(const op::Softmax softmax, ReadSoftmax(call));
  return Step{
      softmax, {call.type(0)}, {.flops = 5 * call.shape(0).num_elements()}};
}

absl::StatusOr<Step> BindLogSoftmax(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(const op::Softmax softmax, ReadSoftmax(call));
  Expansion e(call);
  const ValueId axes =
      e.List(Axes(softmax.axis,
                  softmax.flattens ? call.shape(0).rank() : softmax.axis + 1));
  const ValueId x =
      e.Op("Sub", {e.Input(0), e.Op("ReduceMax", {e.Input(0), axes})});
  return e.Finish(
      {e.Op("Sub", {x, e.Op("ReduceLogSum", {e.Op("Exp", {x}), axes})})});
}

absl::StatusOr<Step> BindLpNormalization(Call& call) {
  const int64_t p = call.Int("p", 2);
  STRIDER_RETURN_IF_ERROR(CheckRange("p", p, 1, 2));
  Expansion e(call);
  const ValueId norm = e.Op(p == 1 ? "ReduceL1" : "ReduceL2",
                            {e.Input(0), e.List({call.Int("axis", -1)})});
  const ValueId divisor =
      e.Op("Where", {e.Op("Equal", {norm, e.Scalar(0)}), e.Scalar(1), norm});
  return e.Finish({e.Op("Div", {e.Input(0), divisor})});
}

// The mean over neighbouring channels is a pooling along them.
absl::StatusOr<Step> BindLrn(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(const int64_t size, call.Positive("size"));
  const Shape& shape = call.shape(0);
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("the rank", shape.rank(), 2));
  Expansion e(call);
  const ValueId x = e.Input(0);
  const ValueId squares =
      e.Reshape(e.Op("Mul", {x, x}),
                {shape[0], 1, shape[1], SizeOfAxes(shape, 2, shape.rank())});
  ValueId y = e.Op("AveragePool", {squares},
                   {{"kernel_shape", Integers{size, 1}},
                    {"pads", Integers{(size - 1) / 2, 0, size / 2, 0}},
                    {"count_include_pad", int64_t{1}}});
  y = e.Op("Mul", {e.Reshape(y, shape), e.Scalar(call.Float("alpha", 1e-4F))});
  y = e.Op("Add", {y, e.Scalar(call.Float("bias", 1))});
  y = e.Op("Pow", {y, e.Scalar(call.Float("beta", 0.75F))});
  return e.Finish({e.Op("Div", {x, y})});
}

constexpr Operator kOperators[] = {
    {.name = "BatchNormalization",
     .bind = BindBatchNorm,
     .min_inputs = 5,
     .max_inputs = 5,
     .learnable_inputs = 3},
    {"GroupNormalization", BindGroupNorm, 3, 3},
    {"InstanceNormalization", BindInstanceNorm, 3, 3},
    {"LRN", BindLrn},
    {"LayerNormalization", BindLayerNorm<false>, 2, 3},
    {"LogSoftmax", BindLogSoftmax},
    {"LpNormalization", BindLpNormalization},
    {"RMSNormalization", BindLayerNorm<true>, 2, 2},
    {"Softmax", BindSoftmax},
};

}  // namespace

absl::Span<const Operator> NormalizeOperators() { return kOperators; }

}  // namespace strider::model
