#include "strider/quant/quantized_convolution.h"

#include <deque>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strider/core/status_macros.h"
#include "strider/ops/conv_trace.h"
#include "strider/ops/convolution_geometry.h"
#include "strider/ops/sub_convolutions.h"
#include "strider/profiler/scope.h"
#include "strider/quant/conv_backend.h"
#include "strider/quant/qparams_checks.h"

namespace strider {
namespace {

using internal::CheckQuantized;
using internal::ConvolutionGeometry;
using internal::Int8Weights;
using internal::WithHeight;

struct Part {
  Int8Weights weights;
  std::unique_ptr<internal::Int8Conv> conv;  // Refers to the weights.
};

absl::StatusOr<Int8Weights> WeightsFor(
    const internal::SubConvolution& part, const ConvolutionGeometry& whole,
    const ConstTensorView& weights, const Quantization& quantization,
    const std::optional<ConstTensorView>& bias) {
  STRIDER_ASSIGN_OR_RETURN(Tensor values, WeightsOf(part, whole, weights));
  // Both repeat for each phase, and the parameters for each group that shares.
  std::vector<QParams> params(part.filter.out_channels());
  std::vector<float> biases(params.size());
  for (size_t c = 0; c < params.size(); ++c) {
    params[c] = quantization.params[c % quantization.params.size()];
    if (bias) biases[c] = bias->data<float>()[c % whole.filter.out_channels()];
  }
  return Int8Weights::Create(part.filter, part.algorithm, std::move(values),
                             Quantization::PerChannel(std::move(params)),
                             biases.data());
}

// As PyTorch names its own.
std::string FusedName(const ConvolutionGeometry& geometry, bool add,
                      bool relu) {
  return absl::StrCat("quantized::", OperatorName(geometry), add ? "_add" : "",
                      relu ? "_relu" : "");
}

}  // namespace

// It has either `planar` or `parts`.
struct QuantizedConvolution::Impl {
  ConvolutionGeometry geometry;
  std::optional<QuantizedConv2d> planar;
  std::deque<Part> parts;
  bool has_bias;
  std::string names[2][2];  // By residual and ReLU.
};

absl::StatusOr<QuantizedConvolution> QuantizedConvolution::Create(
    const ConvolutionOptions& options, const ConstTensorView& weights,
    const Quantization& quantization,
    const std::optional<ConstTensorView>& bias) {
  auto impl = std::make_shared<Impl>();
  STRIDER_ASSIGN_OR_RETURN(
      impl->geometry,
      ConvolutionGeometry::Create(options, weights, DType::kInt8, bias));
  const ConvolutionGeometry& whole = impl->geometry;
  STRIDER_RETURN_IF_ERROR(internal::CheckQuantizedWeights(
      weights, quantization, whole.transposed ? 1 : 0));
  if (whole.is_planar()) {
    // A negative axis would count the height too.
    Quantization by_channel = quantization;
    if (by_channel.axis) by_channel.axis = 0;
    STRIDER_ASSIGN_OR_RETURN(
        impl->planar,
        QuantizedConv2d::Create(whole.PlanarOptions(), WithHeight(weights),
                                by_channel, bias));
    return QuantizedConvolution(std::move(impl));
  }
  for (const internal::SubConvolution& sub : SubConvolutionsOf(whole)) {
    STRIDER_ASSIGN_OR_RETURN(
        Int8Weights own, WeightsFor(sub, whole, weights, quantization, bias));
    Part& part = impl->parts.emplace_back(Part{std::move(own)});
    STRIDER_ASSIGN_OR_RETURN(part.conv, MakeNativeInt8Conv(part.weights));
  }
  impl->has_bias = bias.has_value();
  for (const bool add : {false, true}) {
    for (const bool relu : {false, true})
      impl->names[add][relu] = FusedName(whole, add, relu);
  }
  return QuantizedConvolution(std::move(impl));
}

absl::StatusOr<Shape> QuantizedConvolution::OutputShape(
    const Shape& input) const {
  return impl_->geometry.OutputShape(input);
}

absl::Status QuantizedConvolution::Prepare(const Context& context,
                                           const Shape& input) const {
  STRIDER_RETURN_IF_ERROR(OutputShape(input).status());
  if (impl_->planar) return impl_->planar->Prepare(context, WithHeight(input));
  STRIDER_RETURN_IF_ERROR(impl_->geometry.CheckBackend(context.backend()));
  for (const Part& part : impl_->parts)
    STRIDER_RETURN_IF_ERROR(part.conv->Prepare(context, input));
  return absl::OkStatus();
}

absl::StatusOr<std::string> QuantizedConvolution::KernelName(
    const Context& context, const QuantizedInput& input) const {
  STRIDER_RETURN_IF_ERROR(OutputShape(input.values.shape()).status());
  if (impl_->planar) {
    return impl_->planar->KernelName(context,
                                     {WithHeight(input.values), input.params});
  }
  STRIDER_RETURN_IF_ERROR(impl_->geometry.CheckBackend(context.backend()));
  STRIDER_RETURN_IF_ERROR(CheckQuantized("input", input.values, input.params));
  return impl_->parts.front().conv->KernelName(context, input);
}

absl::Status QuantizedConvolution::Run(Context& context,
                                       const QuantizedInput& input,
                                       const QuantizedOutput& output,
                                       const QuantizedPostOps& post) const {
  const auto& [geometry, planar, parts, has_bias, names] = *impl_;
  if (planar && geometry.rank == 2)
    return planar->Run(context, input, output, post);
  if (!planar)
    STRIDER_RETURN_IF_ERROR(geometry.CheckBackend(context.backend()));
  const ConstTensorView* residual =
      post.residual ? &post.residual->values : nullptr;
  STRIDER_RETURN_IF_ERROR(
      internal::CheckInt8Views(context.device(), input, output, post));
  STRIDER_RETURN_IF_ERROR(
      geometry.CheckRun(input.values, output.values, residual, post.extras));
  if (planar) {
    QuantizedPostOps row_post = post;
    if (post.residual) row_post.residual->values = WithHeight(*residual);
    return planar->Run(context, {WithHeight(input.values), input.params},
                       {WithHeight(output.values), output.params}, row_post);
  }

  profiler::Scope scope(names[residual != nullptr][post.relu],
                        profiler::Category::kOperator);
  // Every part has the scales and biases of all the channels.
  STRIDER_RETURN_IF_ERROR(parts.front().weights.CheckScales(
      input.params.scale, output.params.scale));
  std::string kernel;
  for (const Part& part : parts) {
    const bool named = scope.recording() && kernel.empty();
    STRIDER_RETURN_IF_ERROR(part.conv->Run(
        context, {input, output, post, named ? &kernel : nullptr}));
  }
  if (scope.recording()) {
    Describe(geometry,
             {input.values, DType::kInt8, has_bias, residual,
              output.values.shape(), context.backend(), kernel},
             scope);
  }
  return absl::OkStatus();
}

}  // namespace strider
