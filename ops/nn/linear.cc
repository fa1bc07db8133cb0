#include "strider/ops/nn/linear.h"

#include "strider/core/arithmetic.h"
#include "strider/core/memory.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/ops/cpu/epilogue_setup.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/ops/nn/cpu/product.h"
#include "strider/profiler/scope.h"

namespace strider::nn {

using internal::kMatMulPanelWidth;

// One packing suits every instruction set and number of rows.
struct Linear::Packed {
  int64_t inputs;
  int64_t outputs;
  Buffer panels;
  Buffer bias;  // Empty if there is none.
};

absl::StatusOr<Linear> Linear::Create(
    const LinearOptions& options, const ConstTensorView& weights,
    const std::optional<ConstTensorView>& bias) {
  STRIDER_RETURN_IF_ERROR(CheckView("weight", weights, DType::kFloat32));
  if (weights.shape().rank() != 2) {
    return Invalid("weight has shape ", weights.shape(),
                   " but must have 2 dimensions");
  }
  const bool transposed = options.transposed_weights;
  const int64_t inputs = weights.shape()[transposed ? 0 : 1];
  const int64_t outputs = weights.shape()[transposed ? 1 : 0];
  Packed packed = {.inputs = inputs, .outputs = outputs};
  if (bias) {
    STRIDER_RETURN_IF_ERROR(CheckView("bias", *bias, DType::kFloat32));
    STRIDER_RETURN_IF_ERROR(CheckShape("bias", bias->shape(), {outputs}));
  }
  if (bias && outputs > 0) {
    STRIDER_ASSIGN_OR_RETURN(
        packed.bias, internal::MakeChannelArray<float>(outputs, [&](int64_t n) {
          return bias->data<float>()[n];
        }));
  }
  STRIDER_ASSIGN_OR_RETURN(
      packed.panels, Buffer::Allocate(RoundUp(outputs, kMatMulPanelWidth) *
                                      inputs * sizeof(float)));
  internal::PackPanels({.data = weights.data<float>(),
                        .row_step = transposed ? outputs : 1,
                        .column_step = transposed ? 1 : inputs},
                       inputs, outputs, packed.panels.data<float>());
  return Linear(std::make_shared<const Packed>(std::move(packed)));
}

absl::StatusOr<Shape> Linear::OutputShape(const Shape& input) const {
  if (input.rank() == 0 || input.dims().back() != packed_->inputs) {
    return Invalid("input has shape ", input, " but must end in the weight's ",
                   packed_->inputs, " input features");
  }
  Shape output = input;
  output[input.rank() - 1] = packed_->outputs;
  return ValidShape("output", output);
}

absl::Status Linear::Run(Context& context, const ConstTensorView& input,
                         const TensorView& output,
                         const Activation& activation) const {
  STRIDER_RETURN_IF_ERROR(CheckApart("input", input, output));
  STRIDER_ASSIGN_OR_RETURN(const Shape shape, OutputShape(input.shape()));
  STRIDER_RETURN_IF_ERROR(CheckShape("output", output.shape(), shape));
  STRIDER_RETURN_IF_ERROR(internal::CheckActivation(activation));
  const Packed& packed = *packed_;
  profiler::Scope scope("linear", profiler::Category::kOperator);
  scope.AddInput(input);
  scope.AddInput({packed.outputs, packed.inputs}, "float32");
  scope.AddFlops(internal::ProductFlops(shape.num_elements(), packed.inputs,
                                        packed.bias.size() != 0));

  internal::LoopNest batch = internal::LoopsOver(shape);
  SetSteps(batch, 0, output);
  SetSteps(batch, 1, input);
  const internal::Loop features = PopInnermost(batch);
  Simplify(batch, 0);
  const internal::Loop rows = PopInnermost(batch);
  return RunProduct(
      context, "linear",
      {.rows = rows.size,
       .columns = packed.outputs,
       .depth = packed.inputs,
       .a = {input.data<float>(), rows.step[1], features.step[1]},
       .panels = packed.panels.data<float>(),
       .epilogue =
           internal::FloatEpilogueArgs(packed.bias.data<float>(), activation),
       .output = {output.data<float>(), rows.step[0], features.step[0]}},
      batch);
}

}  // namespace strider::nn
