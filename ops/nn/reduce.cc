#include "strider/ops/nn/reduce.h"

#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/ops/nn/cpu/drivers.h"
#include "strider/profiler/scope.h"

namespace strider::nn {

absl::StatusOr<Shape> ReducedShape(const Shape& input,
                                   absl::Span<const int64_t> axes,
                                   bool keep_dims) {
  STRIDER_ASSIGN_OR_RETURN(const internal::AxisSet reduced,
                           internal::ResolveAxes(axes, input));
  internal::Dims dims;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!reduced[axis]) {
      dims.push_back(input[axis]);
    } else if (keep_dims) {
      dims.push_back(1);
    }
  }
  return Shape(dims);
}

absl::Status Mean(Context& context, absl::Span<const int64_t> axes,
                  const ConstTensorView& input, const TensorView& output) {
  STRIDER_RETURN_IF_ERROR(CheckApart("input", input, output));
  const bool keep_dims = output.shape().rank() == input.shape().rank();
  STRIDER_ASSIGN_OR_RETURN(const Shape shape,
                           ReducedShape(input.shape(), axes, keep_dims));
  STRIDER_RETURN_IF_ERROR(CheckShape("output", output.shape(), shape));
  STRIDER_ASSIGN_OR_RETURN(const internal::AxisSet reduced,
                           internal::ResolveAxes(axes, input.shape()));
  profiler::Scope scope("mean", profiler::Category::kOperator);
  scope.AddInput(input);
  scope.AddArg("axes", axes);
  scope.AddFlops(input.shape().num_elements());

  internal::LoopNest loops = internal::LoopsOver(input.shape());
  SetSteps(loops, 1, input);
  for (int axis = 0, kept = 0; axis < input.shape().rank(); ++axis) {
    if (reduced[axis]) continue;
    loops[axis].step[0] =
        shape.Stride(keep_dims ? axis : kept++, output.layout());
  }
  return RunGroups(
      context, "mean", KernelsFor<internal::GroupKernels>(context.isa()).mean,
      {.output = output.data<float>(), .input = input.data<float>()}, loops,
      reduced);
}

}  // namespace strider::nn
