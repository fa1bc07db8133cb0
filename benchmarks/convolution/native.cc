#include "strider/benchmarks/convolution/native.h"

#include <map>
#include <utility>

#include "strider/core/backend_state.h"
#include "strider/core/status_macros.h"
#include "strider/ops/convolution.h"
#include "strider/quant/quantized_convolution.h"

namespace strider::bench {
namespace {

ConvolutionOptions OptionsOf(const Problem& problem, const Operands& operands) {
  ConvolutionOptions options = problem.layer.options();
  options.algorithm = operands.algorithm;
  options.precision = problem.settings.precision;
  return options;
}

std::optional<ConstTensorView> AddendOf(const Problem& problem,
                                        const Operands& operands) {
  if (problem.settings.in_place) return operands.output;
  return operands.residual ? operands.residual : problem.Addend();
}

// `params` are those of uint8.
QParams ParamsFor(const ConstTensorView& tensor, QParams params) {
  if (tensor.dtype() == DType::kInt8) params.zero_point -= 128;
  return params;
}

absl::StatusOr<Contender> CreateFloat(const Problem& problem,
                                      const Operands& operands,
                                      Context& context) {
  STRIDER_ASSIGN_OR_RETURN(
      const Convolution conv,
      Convolution::Create(OptionsOf(problem, operands), problem.weights,
                          problem.bias.view()));
  const ConstTensorView input = operands.input;
  const TensorView output = operands.output;
  PostOps post = {.residual = AddendOf(problem, operands)};
  if (problem.settings.relu) post.activation = Activation::Relu();

  STRIDER_RETURN_IF_ERROR(conv.Prepare(context, input.shape()));
  STRIDER_ASSIGN_OR_RETURN(const std::string kernel,
                           conv.KernelName(context, input.shape()));
  return Contender{
      kernel, [=, &context] { return conv.Run(context, input, output, post); }};
}

absl::StatusOr<Contender> CreateInt8(const Problem& problem,
                                     const Operands& operands,
                                     Context& context) {
  STRIDER_ASSIGN_OR_RETURN(
      const QuantizedConvolution conv,
      QuantizedConvolution::Create(OptionsOf(problem, operands),
                                   problem.weights, problem.weight_quantization,
                                   problem.bias.view()));
  const QuantizedInput input = {
      operands.input, ParamsFor(operands.input, problem.input_params)};
  const QuantizedOutput output = {
      operands.output, ParamsFor(operands.output, problem.output_params)};
  QuantizedPostOps post = {.relu = problem.settings.relu};
  if (const auto addend = AddendOf(problem, operands)) {
    post.residual =
        QuantizedInput{*addend, ParamsFor(*addend, problem.output_params)};
  }

  STRIDER_RETURN_IF_ERROR(conv.Prepare(context, input.values.shape()));
  STRIDER_ASSIGN_OR_RETURN(const std::string kernel,
                           conv.KernelName(context, input));
  return Contender{
      kernel, [=, &context] { return conv.Run(context, input, output, post); }};
}

}  // namespace

absl::StatusOr<Contender> CreateOperator(const Problem& problem,
                                         const Operands& operands,
                                         Context& context) {
  return problem.settings.int8 ? CreateInt8(problem, operands, context)
                               : CreateFloat(problem, operands, context);
}

absl::StatusOr<Context*> KeptContext(Context& owner,
                                     const ContextOptions& options) {
  auto& kept =
      owner.backend_state().Shared<std::map<strider::Backend, Context>>();
  if (!kept.contains(options.backend)) {
    STRIDER_ASSIGN_OR_RETURN(Context context, Context::Create(options));
    kept.emplace(options.backend, std::move(context));
  }
  return &kept.at(options.backend);
}

Contenders CreateNative(Problem& problem, Context& context) {
  STRIDER_ASSIGN_OR_RETURN(
      Contender contender,
      CreateOperator(
          problem, {problem.input, problem.output, problem.settings.algorithm},
          context));
  return std::vector<Contender>{std::move(contender)};
}

}  // namespace strider::bench
