// Reductions, and the other operators that work along an axis.

#include "strider/ops/nn/reduce.h"

#include <algorithm>
#include <vector>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

using Kind = op::Reduce::Kind;

absl::StatusOr<Step> Reduced(Call& call, Kind kind, Integers axes,
                             bool keep_dims) {
  const auto& [dtype, input] = call.type(0);
  STRIDER_ASSIGN_OR_RETURN(const Shape output,
                           nn::ReducedShape(input, axes, keep_dims));
  for (int64_t& axis : axes) axis += axis < 0 ? input.rank() : 0;
  std::ranges::sort(axes);
  const bool real = dtype == DType::kFloat32;
  const Cost cost = {.flops = real ? input.num_elements() : 0};
  if (kind == Kind::kMean && real) {
    return Step{op::Mean{axes}, {{dtype, output}}, cost};
  }
  if (kind >= Kind::kLogSum && !real) return Unsupported(dtype, " input");
  Integers order = Axes(0, input.rank());
  std::erase_if(order, [&](int64_t axis) {
    return std::ranges::binary_search(axes, axis);
  });
  order.insert(order.end(), axes.begin(), axes.end());
  Expansion e(call);
  return e.Finish(e.Emit({op::Reduce{kind}, {{dtype, output}}, cost},
                         {e.Transpose(e.Input(0), order)}));
}

template <Kind kKind>
absl::StatusOr<Step> BindReduce(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(Integers axes, call.List("axes", 1, Integers{}));
  if (!call.Flag("noop_with_empty_axes") && axes.empty()) {
    axes = Axes(0, call.shape(0).rank());
  }
  return Reduced(call, kKind, axes, call.Flag("keepdims", true));
}

absl::StatusOr<Step> BindGlobalAveragePool(Call& call) {
  const Shape& input = call.shape(0);
  if (input.rank() < 3) return Invalid("input ", input, " has no axes to pool");
  return Reduced(call, Kind::kMean, Axes(2, input.rank()), /*keep_dims=*/true);
}

// The values and the indices of the best `k` along `axis`.
absl::StatusOr<std::vector<ValueId>> Best(Call& call, Expansion& e,
                                          op::TopK order, int axis, int64_t k) {
  const auto& [dtype, input] = call.type(0);
  if (k < 0 || k > input[axis]) {
    return Invalid("cannot take ", k, " from axis ", axis, " of ", input);
  }
  const ValueId lines = e.ToLast(e.Input(0), axis);
  STRIDER_RETURN_IF_ERROR(e.status());
  Shape shape = e.ShapeOf(lines);
  shape[input.rank() - 1] = k;
  return e.Emit({order,
                 {{dtype, shape}, {DType::kInt64, shape}},
                 {.flops = input.num_elements()}},
                {lines});
}

absl::StatusOr<Step> BindTopK(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(const int axis,
                           AxisIn(call.shape(0).rank(), call.Int("axis", -1)));
  STRIDER_ASSIGN_OR_RETURN(const Integers k, call.Has(1)
                                                 ? call.List("K", 1)
                                                 : Integers{call.Int("k", -1)});
  if (k.size() != 1) return Invalid("'K' has ", k.size(), " values, not one");
  call.Ignore("sorted");
  Expansion e(call);
  STRIDER_ASSIGN_OR_RETURN(
      const std::vector<ValueId> best,
      Best(call, e, {call.Flag("largest", true)}, axis, k[0]));
  return e.Finish({e.FromLast(best[0], axis), e.FromLast(best[1], axis)});
}

template <bool kLargest>
absl::StatusOr<Step> BindArg(Call& call) {
  const Shape& input = call.shape(0);
  STRIDER_ASSIGN_OR_RETURN(const int axis,
                           AxisIn(input.rank(), call.Int("axis", 0)));
  STRIDER_ASSIGN_OR_RETURN(
      const Shape output,
      nn::ReducedShape(input, {axis}, call.Flag("keepdims", true)));
  Expansion e(call);
  STRIDER_ASSIGN_OR_RETURN(
      const std::vector<ValueId> best,
      Best(call, e, {kLargest, call.Flag("select_last_index")}, axis, 1));
  return e.Finish({e.Reshape(best[1], output)});
}

absl::StatusOr<Step> BindCumSum(Call& call) {
  const auto& [dtype, input] = call.type(0);
  STRIDER_ASSIGN_OR_RETURN(const Integers given, call.List("axis", 1));
  if (given.size() != 1) return Invalid("'axis' is not one number");
  STRIDER_ASSIGN_OR_RETURN(const int axis, AxisIn(input.rank(), given[0]));
  Expansion e(call);
  const ValueId lines = e.ToLast(e.Input(0), axis);
  const Step sums = {op::CumSum{call.Flag("exclusive"), call.Flag("reverse")},
                     {{dtype, e.ShapeOf(lines)}},
                     {.flops = input.num_elements()}};
  return e.Finish({e.FromLast(e.Emit(sums, {lines})[0], axis)});
}

// Name, bind function, fewest and most inputs, and float inputs.
constexpr Operator kOperators[] = {
    {"ArgMax", BindArg<true>, 1, 1, 0},
    {"ArgMin", BindArg<false>, 1, 1, 0},
    {"CumSum", BindCumSum, 2, 2, 0},
    {"GlobalAveragePool", BindGlobalAveragePool},
    {"ReduceL1", BindReduce<Kind::kL1>, 1, 2, 0},
    {"ReduceL2", BindReduce<Kind::kL2>, 1, 2, 0},
    {"ReduceLogSum", BindReduce<Kind::kLogSum>, 1, 2, 0},
    {"ReduceLogSumExp", BindReduce<Kind::kLogSumExp>, 1, 2, 0},
    {"ReduceMax", BindReduce<Kind::kMax>, 1, 2, 0},
    {"ReduceMean", BindReduce<Kind::kMean>, 1, 2, 0},
    {"ReduceMin", BindReduce<Kind::kMin>, 1, 2, 0},
    {"ReduceProd", BindReduce<Kind::kProduct>, 1, 2, 0},
    {"ReduceSum", BindReduce<Kind::kSum>, 1, 2, 0},
    {"ReduceSumSquare", BindReduce<Kind::kSumSquare>, 1, 2, 0},
    {"TopK", BindTopK, 1, 2, 0},
};

}  // namespace

absl::Span<const Operator> ReduceOperators() { return kOperators; }

}  // namespace strider::model
