#include "strider/ops/nn/elementwise.h"

#include <iterator>

#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/ops/cpu/epilogue_setup.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/ops/nn/cpu/drivers.h"
#include "strider/ops/nn/functions.h"
#include "strider/profiler/scope.h"

namespace strider::nn {
namespace {

using internal::MapKernels;

// In the order of BinaryOp.
constexpr const char* kBinaryNames[] = {"add", "sub", "mul", "div",
                                        "pow", "min", "max", "prelu"};
static_assert(std::size(kBinaryNames) == std::size(MapKernels{}.binary));

}  // namespace

absl::Status Unary(Context& context, const UnaryFunction& function,
                   const ConstTensorView& input, const TensorView& output) {
  const auto row = internal::FunctionRowOf(function.op);
  if (!row) return Invalid(static_cast<int>(function.op), " is not a UnaryOp");
  STRIDER_RETURN_IF_ERROR(internal::CheckApartOrSame("input", input, output));
  STRIDER_RETURN_IF_ERROR(CheckShape("output", output.shape(), input.shape()));
  profiler::Scope scope(row->name, profiler::Category::kOperator);
  scope.AddInput(input);

  internal::LoopNest loops = internal::LoopsOver(output.shape());
  SetSteps(loops, 0, output);
  SetSteps(loops, 1, input);
  return RunMap(context, row->name, KernelsFor<MapKernels>(context.isa()).unary,
                {.output = output.data<float>(),
                 .inputs = {input.data<float>()},
                 .function = internal::KernelFor({function}, context.isa())},
                loops);
}

absl::StatusOr<Shape> BroadcastShape(const Shape& a, const Shape& b) {
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  const int missing = result.rank() - shorter.rank();
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    int64_t& size = result[missing + axis];
    if (size == 1) size = shorter[axis];
    if (shorter[axis] != size && shorter[axis] != 1) {
      return Invalid("shapes ", a, " and ", b, " do not broadcast: sizes ",
                     size, " and ", shorter[axis],
                     " must be equal, or one of them 1");
    }
  }
  return ValidShape("broadcast", result);
}

absl::Status Binary(Context& context, BinaryOp op, const ConstTensorView& a,
                    const ConstTensorView& b, const TensorView& output,
                    const Activation& activation) {
  const auto index = static_cast<size_t>(op);
  if (index >= std::size(kBinaryNames)) {
    return Invalid(static_cast<int>(op), " is not a BinaryOp");
  }
  STRIDER_RETURN_IF_ERROR(internal::CheckApartOrSame("a", a, output));
  STRIDER_RETURN_IF_ERROR(internal::CheckApartOrSame("b", b, output));
  STRIDER_ASSIGN_OR_RETURN(const Shape shape,
                           BroadcastShape(a.shape(), b.shape()));
  STRIDER_RETURN_IF_ERROR(CheckShape("output", output.shape(), shape));
  STRIDER_RETURN_IF_ERROR(internal::CheckActivation(activation));
  profiler::Scope scope(kBinaryNames[index], profiler::Category::kOperator);
  scope.AddInput(a);
  scope.AddInput(b);
  scope.AddFlops(shape.num_elements());

  // Squaring is the power that networks use, and needs no call to pow().
  const bool square = op == BinaryOp::kPow && b.shape().num_elements() == 1 &&
                      *b.data<float>() == 2;
  const ConstTensorView& right = square ? a : b;
  const size_t kernel = square ? static_cast<size_t>(BinaryOp::kMul) : index;
  internal::LoopNest loops = internal::LoopsOver(shape);
  SetSteps(loops, 0, output);
  SetSteps(loops, 1, a);
  SetSteps(loops, 2, right);
  return RunMap(context, kBinaryNames[index],
                KernelsFor<MapKernels>(context.isa()).binary[kernel],
                {.output = output.data<float>(),
                 .inputs = {a.data<float>(), right.data<float>()},
                 .min = activation.min,
                 .max = activation.max},
                loops);
}

}  // namespace strider::nn
