#include <optional>
#include <utility>
#include <vector>

#include "strider/core/status_macros.h"
#include "strider/model/operators/conv_node.h"
#include "strider/model/operators/fused.h"
#include "strider/model/operators/table.h"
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

absl::StatusOr<Binding> BindConv(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(const ConvNode geometry,
                           ReadConvNode(call, 1, kBiasInput));
  const ConvOptions& options = geometry.options;
  const bool has_bias = call.Has(kBiasInput);
  Binding binding = {.outputs = {{DType::kFloat32, geometry.output}},
                     .cost = geometry.cost,
                     .follows_backend = true,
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

constexpr Operator kOperators[] = {{"Conv", BindConv, 2, 3}};

}  // namespace

absl::Span<const Operator> ConvOperators() { return kOperators; }

}  // namespace strider::model
