#include "strider/benchmarks/convolution/native.h"

#include "strider/core/status_macros.h"
#include "strider/ops/conv2d.h"
#include "strider/quant/quantized_conv2d.h"

namespace strider::bench {
namespace {

ConvOptions OptionsOf(const Problem& problem) {
  ConvOptions options = problem.layer.options();
  options.algorithm = problem.settings.algorithm;
  return options;
}

Contenders CreateFloat(Problem& problem, Context& context) {
  STRIDER_ASSIGN_OR_RETURN(
      const Conv2d conv,
      Conv2d::Create(OptionsOf(problem), problem.weights, problem.bias.view()));
  const ConstTensorView input = problem.input;
  const TensorView output = problem.output;
  PostOps post = {.residual = problem.Addend()};
  if (problem.settings.relu) post.activation = Activation::Relu();

  STRIDER_RETURN_IF_ERROR(conv.Prepare(context, input.shape()));
  STRIDER_ASSIGN_OR_RETURN(const std::string kernel,
                           conv.KernelName(context, input.shape()));
  return std::vector<Contender>{
      {kernel,
       [=, &context] { return conv.Run(context, input, output, post); }}};
}

Contenders CreateInt8(Problem& problem, Context& context) {
  STRIDER_ASSIGN_OR_RETURN(
      const QuantizedConv2d conv,
      QuantizedConv2d::Create(OptionsOf(problem), problem.weights,
                              problem.weight_quantization,
                              problem.bias.view()));
  const QuantizedInput input = {problem.input, problem.input_params};
  const QuantizedOutput output = {problem.output, problem.output_params};
  QuantizedPostOps post = {.relu = problem.settings.relu};
  if (problem.settings.add) {
    post.residual = QuantizedInput{*problem.Addend(), problem.output_params};
  }

  STRIDER_RETURN_IF_ERROR(conv.Prepare(context, input.values.shape()));
  STRIDER_ASSIGN_OR_RETURN(const std::string kernel,
                           conv.KernelName(context, input));
  return std::vector<Contender>{
      {kernel,
       [=, &context] { return conv.Run(context, input, output, post); }}};
}

}  // namespace

Contenders CreateNative(Problem& problem, Context& context) {
  return problem.settings.int8 ? CreateInt8(problem, context)
                               : CreateFloat(problem, context);
}

}  // namespace strider::bench
