#include "strider/ops/nn/normalize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/ops/nn/cpu/drivers.h"
#include "strider/profiler/scope.h"

namespace strider::nn {
namespace {

using internal::GroupKernels;
using internal::LoopNest;

// Checks an input and an output of its shape, and loops over the two.
absl::StatusOr<LoopNest> LoopsOverBoth(const ConstTensorView& input,
                                       const TensorView& output) {
  STRIDER_RETURN_IF_ERROR(internal::CheckApartOrSame("input", input, output));
  STRIDER_RETURN_IF_ERROR(CheckShape("output", output.shape(), input.shape()));
  LoopNest loops = internal::LoopsOver(input.shape());
  SetSteps(loops, 0, output);
  SetSteps(loops, 1, input);
  return loops;
}

// Checks a parameter that spans the axes from `first` to `last` of the output,
// and makes `operand` walk it.
absl::Status AddParameter(const char* role, const ConstTensorView& parameter,
                          const TensorView& output, int first, int last,
                          int operand, LoopNest& loops) {
  const Shape shape(output.shape().dims().subspan(first, last - first + 1));
  STRIDER_RETURN_IF_ERROR(CheckApart(role, parameter, output));
  STRIDER_RETURN_IF_ERROR(CheckShape(role, parameter.shape(), shape));
  for (int axis = first; axis <= last; ++axis) {
    loops[axis].step[operand] = shape.Stride(axis - first, parameter.layout());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status FoldBatchNorm(const BatchNormWeights& weights,
                           const TensorView& scale, const TensorView& shift) {
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("epsilon", weights.epsilon, 0));
  STRIDER_RETURN_IF_ERROR(CheckApart("scale", scale, shift));
  const Shape shape = {scale.shape().num_elements()};
  STRIDER_RETURN_IF_ERROR(CheckShape("scale", scale.shape(), shape));
  STRIDER_RETURN_IF_ERROR(CheckShape("shift", shift.shape(), shape));
  for (const auto& [role, view] :
       {std::pair{"weight", &weights.weight}, std::pair{"bias", &weights.bias},
        std::pair{"mean", &weights.mean},
        std::pair{"variance", &weights.variance}}) {
    STRIDER_RETURN_IF_ERROR(CheckApart(role, *view, scale));
    STRIDER_RETURN_IF_ERROR(CheckApart(role, *view, shift));
    STRIDER_RETURN_IF_ERROR(CheckShape(role, view->shape(), shape));
  }
  for (int64_t c = 0; c < shape[0]; ++c) {
    const double variance = weights.variance.data<float>()[c];
    const double factor =
        weights.weight.data<float>()[c] / std::sqrt(variance + weights.epsilon);
    scale.data<float>()[c] = static_cast<float>(factor);
    shift.data<float>()[c] = static_cast<float>(
        weights.bias.data<float>()[c] - weights.mean.data<float>()[c] * factor);
  }
  return absl::OkStatus();
}

absl::Status ScaleShift(Context& context, const ConstTensorView& input,
                        const ConstTensorView& scale,
                        const ConstTensorView& shift, const TensorView& output,
                        const Activation& activation) {
  STRIDER_ASSIGN_OR_RETURN(LoopNest loops, LoopsOverBoth(input, output));
  if (input.shape().rank() < 2) {
    return Invalid("input has shape ", input.shape(),
                   " but must have a batch and a channel axis");
  }
  STRIDER_RETURN_IF_ERROR(AddParameter("scale", scale, output, 1, 1, 2, loops));
  STRIDER_RETURN_IF_ERROR(AddParameter("shift", shift, output, 1, 1, 3, loops));
  STRIDER_RETURN_IF_ERROR(internal::CheckActivation(activation));
  profiler::Scope scope("scale_shift", profiler::Category::kOperator);
  scope.AddInput(input);
  scope.AddFlops(2 * input.shape().num_elements());
  return RunMap(context, "scale_shift",
                KernelsFor<internal::MapKernels>(context.isa()).multiply_add,
                {.output = output.data<float>(),
                 .inputs = {input.data<float>(), scale.data<float>(),
                            shift.data<float>()},
                 .min = activation.min,
                 .max = activation.max},
                loops);
}

absl::Status LayerNorm(Context& context, const LayerNormOptions& options,
                       const ConstTensorView& input, const TensorView& output) {
  STRIDER_ASSIGN_OR_RETURN(LoopNest loops, LoopsOverBoth(input, output));
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("epsilon", options.epsilon, 0));
  STRIDER_ASSIGN_OR_RETURN(const int first,
                           internal::ResolveAxis(options.axis, input.shape()));
  STRIDER_ASSIGN_OR_RETURN(
      const int last, internal::ResolveAxis(options.last_axis, input.shape()));
  if (first > last) {
    return Invalid("axis is ", first, " but must not come after last_axis ",
                   last);
  }
  const auto& weight = options.weight;
  const auto& bias = options.bias;
  if (weight) {
    STRIDER_RETURN_IF_ERROR(
        AddParameter("weight", *weight, output, first, last, 2, loops));
  }
  if (bias) {
    STRIDER_RETURN_IF_ERROR(
        AddParameter("bias", *bias, output, first, last, 3, loops));
  }
  const char* name = options.root_mean_square ? "rms_norm" : "layer_norm";
  profiler::Scope scope(name, profiler::Category::kOperator);
  scope.AddInput(input);
  if (input.shape().num_elements() == 0) return absl::OkStatus();

  internal::AxisSet grouped(loops.size(), false);
  std::fill(grouped.begin() + first, grouped.begin() + last + 1, true);
  const float one = 1;
  const float zero = 0;
  return RunGroups(context, name,
                   KernelsFor<GroupKernels>(context.isa()).layer_norm,
                   {.output = output.data<float>(),
                    .input = input.data<float>(),
                    .weight = weight ? weight->data<float>() : &one,
                    .bias = bias ? bias->data<float>() : &zero,
                    .epsilon = options.epsilon,
                    .centered = !options.root_mean_square},
                   loops, grouped);
}

absl::Status Softmax(Context& context, int64_t axis,
                     const ConstTensorView& input, const TensorView& output) {
  STRIDER_ASSIGN_OR_RETURN(const LoopNest loops, LoopsOverBoth(input, output));
  STRIDER_ASSIGN_OR_RETURN(const internal::AxisSet grouped,
                           internal::ResolveAxes({axis}, input.shape()));
  profiler::Scope scope("softmax", profiler::Category::kOperator);
  scope.AddInput(input);
  scope.AddArg("axis", axis);
  // Groups that are empty may be too many to visit.
  if (input.shape().num_elements() == 0) return absl::OkStatus();
  return RunGroups(
      context, "softmax", KernelsFor<GroupKernels>(context.isa()).softmax,
      {.output = output.data<float>(), .input = input.data<float>()}, loops,
      grouped);
}

}  // namespace strider::nn
