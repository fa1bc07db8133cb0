// Activations and arithmetic.

#include "strider/ops/nn/elementwise.h"

#include <algorithm>
#include <limits>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/fused.h"
#include "strider/model/operators/integer.h"
#include "strider/model/operators/table.h"
#include "strider/ops/nn/movement.h"

namespace strider::model {
namespace {

using nn::BinaryOp;
using nn::UnaryOp;

// A comparison, a division and an elementary function each count as one.
int64_t FlopsPerElement(UnaryOp op) {
  switch (op) {
    case UnaryOp::kClip:
    case UnaryOp::kLeakyRelu:
      return 2;
    case UnaryOp::kSigmoid:
      return 3;
    case UnaryOp::kHardSigmoid:
    case UnaryOp::kSilu:
      return 4;
    case UnaryOp::kHardSwish:
    case UnaryOp::kGelu:
      return 5;
    case UnaryOp::kGeluTanh:
      return 9;
    default:
      return 1;
  }
}

template <UnaryOp kOp>
absl::StatusOr<Binding> BindUnary(Call& call) {
  return UnaryBinding(call.type(0), {kOp});
}

absl::StatusOr<Binding> BindLeakyRelu(Call& call) {
  return UnaryBinding(call.type(0),
                      {UnaryOp::kLeakyRelu, call.Float("alpha", 0.01F)});
}

absl::StatusOr<Binding> BindHardSigmoid(Call& call) {
  return UnaryBinding(call.type(0),
                      {UnaryOp::kHardSigmoid, call.Float("alpha", 0.2F),
                       call.Float("beta", 0.5F)});
}

absl::StatusOr<Binding> BindGelu(Call& call) {
  const std::string form = call.String("approximate", "none");
  if (form != "none" && form != "tanh") {
    return Invalid("approximate is ", Quoted(form), ", not none or tanh");
  }
  return UnaryBinding(call.type(0),
                      {form == "tanh" ? UnaryOp::kGeluTanh : UnaryOp::kGelu});
}

absl::StatusOr<Binding> BindClip(Call& call) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  nn::UnaryFunction clip = {UnaryOp::kClip, call.Float("min", -kLargest),
                            call.Float("max", kLargest)};
  for (const int i : {1, 2}) {
    if (!call.Has(i)) continue;
    if (call.shape(i).num_elements() != 1) {
      return Invalid("a bound is ", call.shape(i).ToString(), ", not a scalar");
    }
    if (call.constant(i)) {
      STRIDER_ASSIGN_OR_RETURN((i == 1 ? clip.alpha : clip.beta),
                               ScalarOf(*call.constant(i)));
    }
  }
  Binding binding = UnaryBinding(call.type(0), clip);
  if (call.IsFixed(1) && call.IsFixed(2)) return binding;

  binding.unary.reset();
  binding.cost.bytes_read.reset();
  binding.run = [clip, reads_min = !call.IsFixed(1),
                 reads_max = !call.IsFixed(2)](const KernelArgs& args) {
    return nn::Unary(
        args.context,
        {UnaryOp::kClip, reads_min ? *args.in[1].data<float>() : clip.alpha,
         reads_max ? *args.in[2].data<float>() : clip.beta},
        args.in[0], args.out[0]);
  };
  return binding;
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
absl::StatusOr<Binding> BindBinary(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(const Shape b, AlignedShape(call));
  STRIDER_ASSIGN_OR_RETURN(const Shape output,
                           nn::BroadcastShape(call.shape(0), b));
  STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
  const bool aligned = b == call.shape(1);
  const DType dtype = call.type(0).dtype;
  if (call.type(1).dtype != dtype) return Unsupported("inputs of two types");
  if (dtype != DType::kFloat32) {
    if (!aligned) return Unsupported("integers with 'axis'");
    return IntegerArithmetic(kOp, {dtype, output});
  }
  Binding binding = {.outputs = {{dtype, output}},
                     .cost = {.flops = output.num_elements()},
                     .run =
                         [b](const KernelArgs& args) {
                           return nn::Binary(
                               args.context, kOp, args.in[0],
                               Reshaped(args.in[1], b, args.in[1].layout()),
                               args.out[0], args.clamp);
                         },
                     .in_place = {0, 1},
                     .takes_clamp = true};
  if (aligned) binding.binary = kOp;
  return binding;
}

absl::StatusOr<Binding> BindSum(Call& call) {
  if (call.inputs() == 2) return BindBinary<BinaryOp::kAdd>(call);
  Shape output;
  for (int i = 0; i < call.inputs(); ++i) {
    STRIDER_ASSIGN_OR_RETURN(output, nn::BroadcastShape(output, call.shape(i)));
  }
  STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
  return Binding{
      .outputs = {{DType::kFloat32, output}},
      .cost = {.flops = Times(output.num_elements(), call.inputs() - 1)},
      .run = [](const KernelArgs& args) -> absl::Status {
        const TensorView& sum = args.out[0];
        STRIDER_RETURN_IF_ERROR(nn::Copy(args.context, args.in[0], sum));
        for (const ConstTensorView& term : args.in.subspan(1)) {
          STRIDER_RETURN_IF_ERROR(
              nn::Binary(args.context, BinaryOp::kAdd, sum, term, sum));
        }
        return absl::OkStatus();
      }};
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
    {"Relu", BindUnary<UnaryOp::kRelu>},
    Arithmetic<BinaryOp::kAdd>("Add"),
    Arithmetic<BinaryOp::kDiv>("Div"),
    Arithmetic<BinaryOp::kMul>("Mul"),
    Arithmetic<BinaryOp::kPow>("Pow"),
    Arithmetic<BinaryOp::kSub>("Sub"),
    {"Abs", BindUnary<UnaryOp::kAbs>},
    {.name = "Clip", .bind = BindClip, .max_inputs = 3, .learnable_inputs = 1},
    {"Erf", BindUnary<UnaryOp::kErf>},
    {"Exp", BindUnary<UnaryOp::kExp>},
    {"Gelu", BindGelu},
    {"HardSigmoid", BindHardSigmoid},
    {"HardSwish", BindUnary<UnaryOp::kHardSwish>},
    {"LeakyRelu", BindLeakyRelu},
    {"Neg", BindUnary<UnaryOp::kNeg>},
    {"Reciprocal", BindUnary<UnaryOp::kReciprocal>},
    {"Sigmoid", BindUnary<UnaryOp::kSigmoid>},
    {"Sqrt", BindUnary<UnaryOp::kSqrt>},
    {"Sum", BindSum, 1, kAny},
    {"Tanh", BindUnary<UnaryOp::kTanh>},
};

}  // namespace

Binding UnaryBinding(const TensorType& type,
                     const nn::UnaryFunction& function) {
  return {.outputs = {type},
          .cost = {.flops = Times(type.shape.num_elements(),
                                  FlopsPerElement(function.op)),
                   .bytes_read = type.bytes()},
          .run =
              [function](const KernelArgs& args) {
                return nn::Unary(args.context, function, args.in[0],
                                 args.out[0]);
              },
          .first_packed_input = 1,
          .in_place = {0},
          .unary = function};
}

absl::Span<const Operator> ElementwiseOperators() { return kOperators; }

}  // namespace strider::model
