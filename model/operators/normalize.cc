#include <algorithm>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

constexpr float kDefaultEpsilon = 1e-5F;

absl::StatusOr<Step> BindBatchNorm(Call& call) {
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
      return Invalid("input ", input, " does not have the ", call.shape(i),
                     " channels of the weights");
    }
    constant = constant && call.IsFixed(i);
  }
  op::BatchNorm norm = {call.Float("epsilon", kDefaultEpsilon)};
  for (int i = 1; constant && i <= 4; ++i)
    norm.statistics.push_back(call.Take(i));
  return Step{
      std::move(norm), {call.type(0)}, {.flops = 2 * input.num_elements()}};
}

absl::StatusOr<Step> BindLayerNorm(Call& call) {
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
  Step step = {op::LayerNorm{axis, call.Float("epsilon", kDefaultEpsilon)},
               {call.type(0)},
               {.flops = (has_bias ? 7 : 6) * input.num_elements()}};
  Shape statistics = input;
  for (int i = axis; i < input.rank(); ++i) statistics[i] = 1;
  step.output_types.resize(std::min(call.outputs(), 3),
                           {DType::kFloat32, statistics});
  return step;
}

absl::StatusOr<Step> BindSoftmax(Call& call) {
  const Shape& input = call.shape(0);
  // Before opset 13, the axes from `axis` on count as one.
  const bool flattens = call.opset() < 13;
  STRIDER_ASSIGN_OR_RETURN(
      const int axis,
      AxisIn(input.rank(), call.Int("axis", flattens ? 1 : -1)));
  return Step{op::Softmax{axis, flattens && axis < input.rank() - 1},
              {call.type(0)},
              {.flops = 5 * input.num_elements()}};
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

absl::Span<const Operator> NormalizeOperators() { return kOperators; }

}  // namespace strider::model
