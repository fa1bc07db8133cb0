#include "strider/ops/nn/linear.h"

#include "strider/core/arithmetic.h"
#include "strider/core/memory.h"
#include "strider/core/status_macros.h"
#include "strider/core/transpose.h"
#include "strider/core/view_checks.h"
#include "strider/ops/cpu/epilogue_setup.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/ops/nn/cpu/product.h"
#include "strider/ops/nn/movement.h"
#include "strider/profiler/scope.h"

namespace strider::nn {

using internal::kMatMulPanelWidth;

// One packing suits every instruction set and number of rows.
struct Linear::Packed {
  int64_t inputs;
  int64_t outputs;
  Buffer panels;
  Buffer bias;                 // Empty if there is none.
  std::optional<Conv2d> fast;  // In place of the panels.
};

namespace {

absl::StatusOr<Conv2d> AsConvolution(
    const LinearOptions& options, const ConstTensorView& weights,
    int64_t inputs, int64_t outputs,
    const std::optional<ConstTensorView>& bias) {
  const auto create = [&](const float* values) {
    return Conv2d::Create({.precision = options.precision},
                          {values, {outputs, inputs, 1, 1}}, bias);
  };
  if (!options.transposed_weights) return create(weights.data<float>());
  STRIDER_ASSIGN_OR_RETURN(Buffer turned, Buffer::Allocate(BytesOf(weights)));
  Transpose(sizeof(float), inputs, outputs, weights.raw_data(), outputs,
            turned.data(), inputs);
  return create(turned.data<float>());
}

bool IsContiguous(const ConstTensorView& view) {
  return view.layout() == Layout::kContiguous || LayoutsAgree(view.shape());
}

// Each row is an image of one pixel, so that no algorithm mixes two.
template <typename View>
View AsPixels(const View& rows) {
  const int64_t width = rows.shape().dims().back();
  return {rows.raw_data(),
          DType::kFloat32,
          {rows.shape().num_elements() / width, width, 1, 1},
          Layout::kChannelsLast};
}

absl::Status Convolve(Context& context, const Conv2d& conv,
                      const ConstTensorView& input, const TensorView& output,
                      PostOps post) {
  if (!IsContiguous(input)) {
    STRIDER_ASSIGN_OR_RETURN(const Tensor rows,
                             Tensor::CopyOf(input, Layout::kContiguous));
    return Convolve(context, conv, rows, output, post);
  }
  if (IsContiguous(output)) {
    if (post.residual) post.residual = AsPixels(*post.residual);
    return conv.Run(context, AsPixels(input), AsPixels(output), post);
  }
  STRIDER_ASSIGN_OR_RETURN(Tensor rows,
                           Tensor::Allocate(DType::kFloat32, output.shape()));
  if (post.residual) {
    STRIDER_RETURN_IF_ERROR(Copy(context, *post.residual, rows));
    post.residual = rows.view();
  }
  STRIDER_RETURN_IF_ERROR(Convolve(context, conv, input, rows, post));
  return Copy(context, rows, output);
}

}  // namespace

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
  if (options.precision == Precision::kFast && inputs > 0 && outputs > 0) {
    STRIDER_ASSIGN_OR_RETURN(
        packed.fast, AsConvolution(options, weights, inputs, outputs, bias));
    return Linear(std::make_shared<const Packed>(std::move(packed)));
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
  return RunWith(context, input, output, {.activation = activation});
}

absl::Status Linear::RunWith(Context& context, const ConstTensorView& input,
                             const TensorView& output,
                             const PostOps& post) const {
  STRIDER_RETURN_IF_ERROR(CheckApart("input", input, output));
  STRIDER_ASSIGN_OR_RETURN(const Shape shape, OutputShape(input.shape()));
  STRIDER_RETURN_IF_ERROR(CheckShape("output", output.shape(), shape));
  STRIDER_RETURN_IF_ERROR(internal::CheckActivation(post.activation));
  if (post.residual) {
    STRIDER_RETURN_IF_ERROR(
        internal::CheckApartOrSame("residual", *post.residual, output));
    STRIDER_RETURN_IF_ERROR(
        CheckSameArrangement("residual", *post.residual, "output", output));
  }
  const Packed& packed = *packed_;
  if (packed.fast) return Convolve(context, *packed.fast, input, output, post);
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
       .epilogue = internal::FloatEpilogueArgs(packed.bias.data<float>(), post,
                                               context.isa()),
       .output = {output.data<float>(), rows.step[0], features.step[0]},
       .residual = post.residual ? post.residual->data<float>() : nullptr},
      batch);
}

}  // namespace strider::nn
