#include <optional>
#include <utility>
#include <vector>

#include "strider/core/status_macros.h"
#include "strider/model/errors.h"
#include "strider/model/operators/fused.h"
#include "strider/model/operators/table.h"
#include "strider/model/operators/window.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/nn/movement.h"

namespace strider::model {
namespace {

absl::Status RunConv(const Conv2d& conv, const KernelArgs& args) {
  const TensorView& output = args.out[0];
  PostOps post = {.activation = args.clamp};
  if (args.in.size() > kResidualInput) {
    const ConstTensorView& residual = args.in[kResidualInput];
    if (residual.layout() == output.layout() || LayoutsAgree(output.shape())) {
      post.residual = Reshaped(residual, residual.shape(), output.layout());
    } else {
      STRIDER_RETURN_IF_ERROR(nn::Copy(args.context, residual, output));
      post.residual = output;
    }
  }
  return conv.Run(args.context, args.in[0], output, post);
}

absl::StatusOr<Kernel> PackConv(const ConvOptions& options,
                                const Context& context,
                                absl::Span<const Operand> operands) {
  STRIDER_ASSIGN_OR_RETURN(const Tensor weights, operands[1].constant->Load());
  std::optional<Tensor> bias;
  if (operands.size() > kBiasInput && operands[kBiasInput].constant) {
    STRIDER_ASSIGN_OR_RETURN(bias, operands[kBiasInput].constant->Load());
  }
  STRIDER_ASSIGN_OR_RETURN(const Conv2d conv,
                           bias ? Conv2d::Create(options, weights, *bias)
                                : Conv2d::Create(options, weights));
  const Shape& input = operands[0].type->shape;
  STRIDER_RETURN_IF_ERROR(conv.Prepare(context, input));
  STRIDER_ASSIGN_OR_RETURN(std::string name, conv.KernelName(context, input));
  return Kernel{[conv](const KernelArgs& args) { return RunConv(conv, args); },
                std::move(name)};
}

absl::StatusOr<Shape> ConvShape(const Window& window, int64_t groups,
                                const Shape& input, const Shape& weights) {
  if (groups < 1 || weights[0] < 1 || weights[1] < 1 ||
      weights[0] % groups != 0) {
    return Invalid("weights ", weights.ToString(), " cannot form ", groups,
                   " groups");
  }
  if (input[1] != weights[1] * groups) {
    return Invalid("input ", input.ToString(), " has ", input[1],
                   " channels but the weights need ", weights[1] * groups);
  }
  const Padding& pad = window.padding;
  const int64_t spare_rows = input[2] + pad.top + pad.bottom - 1 -
                             window.dilation.height * (weights[2] - 1);
  const int64_t spare_columns = input[3] + pad.left + pad.right - 1 -
                                window.dilation.width * (weights[3] - 1);
  if (spare_rows < 0 || spare_columns < 0) {
    return Invalid("input ", input.ToString(), " is too small for the ",
                   weights[2], "x", weights[3], " kernel");
  }
  Shape output = {input[0], weights[0], spare_rows / window.stride.height + 1,
                  spare_columns / window.stride.width + 1};
  STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
  return output;
}

// The options, output shape and cost, given which inputs are weights and bias.
struct Geometry {
  ConvOptions options;
  Shape output;
  Cost cost;
};

absl::StatusOr<Geometry> ReadGeometry(Call& call, int weight_input,
                                      int bias_input) {
  const Shape& weights = call.shape(weight_input);
  if (weights.rank() != call.shape(0).rank()) {
    return Invalid("input ", call.shape(0).ToString(), " and weights ",
                   weights.ToString(), " differ in rank");
  }
  std::optional<Size2d> kernel;
  if (weights.rank() == 4) kernel = Size2d{weights[2], weights[3]};
  STRIDER_ASSIGN_OR_RETURN(const Window window, ReadWindow(call, kernel));
  const ConvOptions options = {window.stride, window.padding, window.dilation,
                               call.Int("group", 1)};
  STRIDER_ASSIGN_OR_RETURN(
      const Shape output,
      ConvShape(window, options.groups, call.shape(0), weights));
  const bool has_bias = call.Has(bias_input);
  if (has_bias && call.shape(bias_input) != Shape{weights[0]}) {
    return Invalid("bias is ", call.shape(bias_input).ToString(),
                   " but must be ", weights[0]);
  }
  return Geometry{
      options, output,
      Cost::OfDotProducts(output.num_elements(),
                          weights.num_elements() / weights[0], has_bias)};
}

absl::StatusOr<Binding> BindConv(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(const Geometry geometry,
                           ReadGeometry(call, 1, kBiasInput));
  const ConvOptions& options = geometry.options;
  const bool has_bias = call.Has(kBiasInput);
  Binding binding = {.outputs = {{DType::kFloat32, geometry.output}},
                     .cost = geometry.cost,
                     .layout = Layout::kChannelsLast,
                     .in_place = {kResidualInput},
                     .takes_clamp = true};
  if (call.IsFixed(1) && call.IsFixed(kBiasInput)) {
    binding.first_packed_input = 1;
    binding.prepare = std::bind_front(PackConv, options);
  } else {
    // Weights that arrive with the input have to be packed on every run.
    binding.run = [options, has_bias](const KernelArgs& args) -> absl::Status {
      std::optional<ConstTensorView> bias;
      if (has_bias) bias = args.in[kBiasInput];
      STRIDER_ASSIGN_OR_RETURN(const Conv2d conv,
                               Conv2d::Create(options, args.in[1], bias));
      return RunConv(conv, args);
    };
  }
  return binding;
}

// The other inputs are scales and zero points.
absl::StatusOr<Binding> BindQLinearConv(Call& call) {
  constexpr int kWeights = 3;
  constexpr int kOutputZeroPoint = 7;
  constexpr int kBias = 8;
  STRIDER_ASSIGN_OR_RETURN(const Geometry geometry,
                           ReadGeometry(call, kWeights, kBias));
  std::vector<int> learnable = {kWeights};
  if (call.Has(kBias)) learnable.push_back(kBias);
  return Binding{
      .outputs = {{call.type(kOutputZeroPoint).dtype, geometry.output}},
      .cost = geometry.cost,
      .learnable = std::move(learnable),
      .count_only = true};
}

constexpr Operator kOperators[] = {{"Conv", BindConv, 2, 3},
                                   {"QLinearConv", BindQLinearConv, 8, 9, 0}};

}  // namespace

absl::Span<const Operator> ConvOperators() { return kOperators; }

}  // namespace strider::model
