// Activations and arithmetic.

#include "strider/ops/nn/elementwise.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/plain_functions.h"
#include "strider/model/operators/table.h"
#include "strider/ops/nn/functions.h"

namespace strider::model {
namespace {

using nn::BinaryOp;
using nn::UnaryOp;

absl::StatusOr<Step> BindFunction(Call& call) {
  if (call.dtype(0) != DType::kFloat32) return PlainStep(call.op(), call);
  internal::FunctionRow row = {};
  internal::ForEachFunction<internal::ScalarMath>(
      [&](const internal::FunctionRow& other, auto /*formula*/) {
        if (other.onnx != nullptr && call.op() == other.onnx) row = other;
      });
  nn::UnaryFunction function = {row.op};
  if (row.attributes > 0) function.alpha = call.Float("alpha", row.alpha);
  if (row.attributes > 1) function.beta = call.Float("beta", row.beta);
  return UnaryStep(call.type(0), function);
}

absl::StatusOr<Step> BindGelu(Call& call) {
  const std::string form = call.String("approximate", "none");
  if (form != "none" && form != "tanh") {
    return Invalid("approximate is ", Quoted(form), ", not none or tanh");
  }
  return UnaryStep(call.type(0),
                   {form == "tanh" ? UnaryOp::kGeluTanh : UnaryOp::kGelu});
}

absl::StatusOr<Step> BindSelu(Call& call) {
  const bool short_defaults = call.opset() < 6;
  return UnaryStep(
      call.type(0),
      {UnaryOp::kSelu,
       call.Float("alpha", short_defaults ? 1.6732F : 1.67326319F),
       call.Float("gamma", short_defaults ? 1.0507F : 1.05070102F)});
}

absl::StatusOr<Step> BindIsInf(Call& call) {
  Expansion e(call);
  ValueId found = kNoValue;
  for (const auto& [name, value] : {std::pair("detect_negative", -INFINITY),
                                    std::pair("detect_positive", INFINITY)}) {
    // Nothing equals NaN.
    const ValueId is = e.Op(
        "Equal", {e.Input(0), e.Scalar(call.Flag(name, true) ? value : NAN)});
    found = found == kNoValue ? is : e.Op("Or", {found, is});
  }
  return e.Finish({found});
}

absl::StatusOr<Step> ClipIntegers(Call& call) {
  Expansion e(call);
  ValueId x = e.Input(0);
  if (call.Has(1)) x = e.Op("Max", {x, e.Reshape(e.Input(1), {})});
  if (call.Has(2)) x = e.Op("Min", {x, e.Reshape(e.Input(2), {})});
  return e.Finish({x});
}

absl::StatusOr<Step> BindClip(Call& call) {
  STRIDER_RETURN_IF_ERROR(CheckOneType(call));
  if (call.dtype(0) != DType::kFloat32) return ClipIntegers(call);
  constexpr float kLargest = std::numeric_limits<float>::max();
  nn::UnaryFunction clip = {UnaryOp::kClip, call.Float("min", -kLargest),
                            call.Float("max", kLargest)};
  for (const int i : {1, 2}) {
    if (!call.Has(i)) continue;
    if (call.shape(i).num_elements() != 1) {
      return Invalid("a bound is ", call.shape(i), ", not a scalar");
    }
    if (call.constant(i)) {
      STRIDER_ASSIGN_OR_RETURN((i == 1 ? clip.alpha : clip.beta),
                               ScalarOf(*call.Take(i)));
    }
  }
  Step step = UnaryStep(call.type(0), clip);
  if (call.IsFixed(1) && call.IsFixed(2)) return step;
  op::DynamicClip bounds;
  if (call.IsFixed(1)) bounds.min = clip.alpha;
  if (call.IsFixed(2)) bounds.max = clip.beta;
  return Step{bounds, step.output_types, {.flops = step.cost.flops}};
}

// `name` is that of its plain form.
absl::StatusOr<Step> BinaryStep(Call& call, BinaryOp op, std::string_view name,
                                const Shape& second) {
  STRIDER_RETURN_IF_ERROR(CheckOneType(call));
  if (call.dtype(0) != DType::kFloat32) return PlainStep(name, call);
  STRIDER_ASSIGN_OR_RETURN(const Shape output,
                           nn::BroadcastShape(call.shape(0), second));
  STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
  const bool aligned = second == call.shape(1);
  return Step{
      op::Binary{op, aligned ? std::nullopt : std::optional(second)},
      {{DType::kFloat32, output}},
      {.flops = output.num_elements() * (op == BinaryOp::kPRelu ? 2 : 1)}};
}

template <BinaryOp kOp>
absl::StatusOr<Step> BindBinary(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(const Shape second, AlignedShape(call));
  return BinaryStep(call, kOp, call.op(), second);
}

absl::StatusOr<Step> BindPow(Call& call) {
  if (call.dtype(0) != DType::kFloat32) return PlainStep("Pow", call);
  if (call.dtype(1) == DType::kFloat32) return BindBinary<BinaryOp::kPow>(call);
  Expansion e(call);
  return e.Finish(
      {e.Op("Pow", {e.Input(0), e.Cast(e.Input(1), DType::kFloat32)})});
}

absl::StatusOr<Step> BindPRelu(Call& call) {
  const Shape& input = call.shape(0);
  Shape slope = call.shape(1);
  // Before opset 7, a list has one for each channel.
  if (call.opset() < 7 && slope.rank() == 1 && input.rank() > 2) {
    Integers dims(input.rank() - 1, 1);
    dims[0] = slope[0];
    slope = Shape(dims);
  }
  STRIDER_RETURN_IF_ERROR(CheckBroadcasts("slope", slope, input));
  return BinaryStep(call, BinaryOp::kPRelu, "PRelu", slope);
}

// Of any number of inputs.
template <BinaryOp kOp>
absl::StatusOr<Step> BindFold(Call& call) {
  const std::string pairwise = kOp == BinaryOp::kAdd ? "Add" : call.op();
  const bool is_mean = call.op() == "Mean";
  if (call.inputs() == 2 && !is_mean) {
    return BinaryStep(call, kOp, pairwise, call.shape(1));
  }
  Expansion e(call);
  ValueId result = e.Input(0);
  for (int i = 1; i < call.inputs(); ++i) {
    result = e.Op(pairwise, {result, e.Input(i)});
  }
  if (is_mean) result = e.Op("Div", {result, e.Scalar(call.inputs())});
  return e.Finish({result});
}

// Name, bind function, fewest and most inputs, float and learnable inputs.
constexpr Operator kOperators[] = {
    {"Add", BindBinary<BinaryOp::kAdd>, 2, 2, 0},
    {"Clip", BindClip, 1, 3, 0, 1},
    {"Div", BindBinary<BinaryOp::kDiv>, 2, 2, 0},
    {"Gelu", BindGelu},
    {"IsInf", BindIsInf},
    {"Max", BindFold<BinaryOp::kMax>, 1, kAny, 0},
    {"Mean", BindFold<BinaryOp::kAdd>, 1, kAny},
    {"Min", BindFold<BinaryOp::kMin>, 1, kAny, 0},
    {"Mul", BindBinary<BinaryOp::kMul>, 2, 2, 0},
    {"PRelu", BindPRelu, 2, 2, 0},
    {"Pow", BindPow, 2, 2, 0},
    {"Selu", BindSelu},
    {"Sub", BindBinary<BinaryOp::kSub>, 2, 2, 0},
    {"Sum", BindFold<BinaryOp::kAdd>, 1, kAny},
};

}  // namespace

// The rows of ops/nn/functions.h that name an operator.
absl::Span<const Operator> FunctionOperators() {
  static const auto* const operators = [] {
    auto* rows = new std::vector<Operator>;
    internal::ForEachFunction<internal::ScalarMath>(
        [&](const internal::FunctionRow& row, auto /*formula*/) {
          if (row.onnx != nullptr)
            rows->push_back({row.onnx, BindFunction, 1, 1, 0});
        });
    return rows;
  }();
  return *operators;
}

absl::Span<const Operator> ElementwiseOperators() { return kOperators; }

}  // namespace strider::model
