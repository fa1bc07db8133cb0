// Activations and arithmetic.

#include "strider/ops/nn/elementwise.h"

#include <algorithm>
#include <limits>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/table.h"
#include "strider/ops/nn/functions.h"

namespace strider::model {
namespace {

using nn::BinaryOp;
using nn::UnaryOp;

absl::StatusOr<Step> BindFunction(Call& call) {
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

absl::StatusOr<Step> BindClip(Call& call) {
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

// Before opset 7, `axis` says where in `a` the axes of `b` begin.
absl::StatusOr<Shape> AlignedShape(Call& call) {
  const Shape& b = call.shape(1);
  if (call.opset() >= 7) return b;
  const bool broadcast = call.Int("broadcast", 0) != 0;
  const std::optional<int64_t> axis = call.Get<int64_t>("axis");
  if (!broadcast || !axis) return b;
  const int rank = call.shape(0).rank();
  STRIDER_ASSIGN_OR_RETURN(const int first, AxisIn(rank, *axis));
  Integers dims(b.dims().begin(), b.dims().end());
  dims.resize(std::max(b.rank(), rank - first), 1);
  return Shape(dims);
}

template <BinaryOp kOp>
absl::StatusOr<Step> BindBinary(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(const Shape b, AlignedShape(call));
  STRIDER_ASSIGN_OR_RETURN(const Shape output,
                           nn::BroadcastShape(call.shape(0), b));
  STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
  const bool aligned = b == call.shape(1);
  const DType dtype = call.type(0).dtype;
  if (call.type(1).dtype != dtype) return Unsupported("inputs of two types");
  if (dtype != DType::kFloat32) {
    if (!aligned) return Unsupported("integers with 'axis'");
    if (kOp == BinaryOp::kPow ||
        (dtype != DType::kInt64 && dtype != DType::kInt32)) {
      return Unsupported(dtype, " input");
    }
    return Step{op::IntegerBinary{kOp}, {{dtype, output}}};
  }
  return Step{op::Binary{kOp, aligned ? std::nullopt : std::optional(b)},
              {{dtype, output}},
              {.flops = output.num_elements()}};
}

absl::StatusOr<Step> BindSum(Call& call) {
  if (call.inputs() == 2) return BindBinary<BinaryOp::kAdd>(call);
  Shape output;
  for (int i = 0; i < call.inputs(); ++i) {
    STRIDER_ASSIGN_OR_RETURN(output, nn::BroadcastShape(output, call.shape(i)));
  }
  STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
  return Step{
      op::Sum{},
      {{DType::kFloat32, output}},
      {.flops = SaturatingProduct(output.num_elements(), call.inputs() - 1)}};
}

template <BinaryOp kOp>
constexpr Operator Arithmetic(std::string_view name) {
  return {.name = name,
          .bind = BindBinary<kOp>,
          .min_inputs = 2,
          .max_inputs = 2,
          .float_inputs = 0};
}

constexpr Operator kOperators[] = {
    Arithmetic<BinaryOp::kAdd>("Add"),
    Arithmetic<BinaryOp::kDiv>("Div"),
    Arithmetic<BinaryOp::kMul>("Mul"),
    Arithmetic<BinaryOp::kPow>("Pow"),
    Arithmetic<BinaryOp::kSub>("Sub"),
    {.name = "Clip", .bind = BindClip, .max_inputs = 3, .learnable_inputs = 1},
    {"Gelu", BindGelu},
    {"Sum", BindSum, 1, kAny},
};

}  // namespace

// The rows of ops/nn/functions.h that name an operator.
absl::Span<const Operator> FunctionOperators() {
  static const auto* const operators = [] {
    auto* rows = new std::vector<Operator>;
    internal::ForEachFunction<internal::ScalarMath>(
        [&](const internal::FunctionRow& row, auto /*formula*/) {
          if (row.onnx != nullptr) rows->push_back({row.onnx, BindFunction});
        });
    return rows;
  }();
  return *operators;
}

absl::Span<const Operator> ElementwiseOperators() { return kOperators; }

}  // namespace strider::model
