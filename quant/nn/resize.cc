#include <algorithm>
#include <cstring>
#include <limits>

#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/ops/nn/cpu/resample.h"
#include "strider/profiler/scope.h"
#include "strider/quant/nn/nn.h"
#include "strider/quant/qparams_checks.h"

namespace strider::int8 {

absl::Status Resize(Context& context, const nn::Resize& resize,
                    const QuantizedInput& input,
                    const QuantizedOutput& output) {
  const internal::ResizePlan& plan = resize.plan();
  const ConstTensorView& from = input.values;
  const TensorView& to = output.values;
  STRIDER_RETURN_IF_ERROR(
      internal::CheckQuantized("input", from, input.params));
  STRIDER_RETURN_IF_ERROR(
      internal::CheckQuantized("output", to, output.params));
  STRIDER_RETURN_IF_ERROR(CheckDisjoint("input", from, "output", to));
  STRIDER_RETURN_IF_ERROR(CheckShape("input", from.shape(), plan.input));
  STRIDER_RETURN_IF_ERROR(CheckShape("output", to.shape(), plan.output));
  profiler::Scope scope("quantized::resize", profiler::Category::kOperator);
  scope.AddInput(from);

  // An infinite ratio would turn the zero point into NaN.
  internal::ResampleValues values = {
      .input_zero_point = input.params.zero_point,
      .output_zero_point = output.params.zero_point,
      .multiplier = std::min(input.params.scale / output.params.scale,
                             std::numeric_limits<float>::max())};
  std::memset(&values.fill,
              Nearest(plan.extrapolation_value, to.dtype(), output.params), 1);
  return Resample(context, "quantized::resize", plan, values, from, to);
}

}  // namespace strider::int8
