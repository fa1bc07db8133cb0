#include "strider/quant/quantized_conv2d.h"

#include <utility>

#include "strider/core/status_macros.h"
#include "strider/ops/conv_trace.h"
#include "strider/profiler/scope.h"
#include "strider/quant/conv_backend.h"
#include "strider/quant/qparams_checks.h"

namespace strider {
namespace {

using internal::CheckQuantized;
using internal::Int8Conv;
using internal::Int8Weights;
using Backends = internal::BackendSet<Int8Conv, Int8Weights>;

constexpr Backends::Row kBackends[] = {
    {Backend::kNative, internal::MakeNativeInt8Conv},
#if STRIDER_LINKS_XNNPACK
    {Backend::kXnnpack, internal::MakeXnnpackInt8Conv},
#endif
#if STRIDER_LINKS_CUDA
    {Backend::kCuda, internal::MakeCudaInt8Conv},
#endif
};

// PyTorch's names for the four fusions.
const char* OperatorName(const QuantizedPostOps& post) {
  if (post.residual)
    return post.relu ? "quantized::conv2d_add_relu" : "quantized::conv2d_add";
  return post.relu ? "quantized::conv2d_relu" : "quantized::conv2d";
}

}  // namespace

class QuantizedConv2d::Impl {
 public:
  Impl(const ConvOptions& options, Int8Weights weights, bool has_bias)
      : options(options), weights(std::move(weights)), has_bias(has_bias) {}

  const ConvOptions options;
  const Int8Weights weights;
  const bool has_bias;
  Backends backends;
};

absl::StatusOr<QuantizedConv2d> QuantizedConv2d::Create(
    const ConvOptions& options, const ConstTensorView& weights,
    const Quantization& quantization,
    const std::optional<ConstTensorView>& bias) {
  STRIDER_ASSIGN_OR_RETURN(
      Int8Weights checked,
      Int8Weights::Create(options, weights, quantization, bias));
  auto impl =
      std::make_shared<Impl>(options, std::move(checked), bias.has_value());
  STRIDER_ASSIGN_OR_RETURN(impl->backends,
                           Backends::Create(kBackends, impl->weights));
  return QuantizedConv2d(std::move(impl));
}

absl::StatusOr<QuantizedConv2d::Unpacked> QuantizedConv2d::Unpack() const {
  const Int8Weights& weights = impl_->weights;
  STRIDER_ASSIGN_OR_RETURN(Tensor values,
                           Tensor::CopyOf(weights.values, Layout::kContiguous));
  Unpacked unpacked = {impl_->options, std::move(values), weights.quantization};
  if (impl_->has_bias) {
    const ConstTensorView bias(weights.bias.data<float>(),
                               {weights.filter.out_channels()});
    STRIDER_ASSIGN_OR_RETURN(unpacked.bias,
                             Tensor::CopyOf(bias, Layout::kContiguous));
  }
  return unpacked;
}

absl::StatusOr<Shape> QuantizedConv2d::OutputShape(const Shape& input) const {
  return impl_->weights.filter.OutputShape(input);
}

absl::Status QuantizedConv2d::Prepare(const Context& context,
                                      const Shape& input) const {
  STRIDER_RETURN_IF_ERROR(OutputShape(input).status());
  STRIDER_ASSIGN_OR_RETURN(const Int8Conv* conv,
                           impl_->backends.For(context.backend()));
  return conv->Prepare(context, input);
}

absl::StatusOr<std::string> QuantizedConv2d::KernelName(
    const Context& context, const QuantizedInput& input) const {
  STRIDER_RETURN_IF_ERROR(
      CheckQuantized("input", input.values, input.params, context.device()));
  STRIDER_RETURN_IF_ERROR(OutputShape(input.values.shape()).status());
  STRIDER_ASSIGN_OR_RETURN(const Int8Conv* conv,
                           impl_->backends.For(context.backend()));
  return conv->KernelName(context, input);
}

absl::Status QuantizedConv2d::Run(Context& context, const QuantizedInput& input,
                                  const QuantizedOutput& output,
                                  const QuantizedPostOps& post) const {
  profiler::Scope scope(OperatorName(post), profiler::Category::kOperator);
  const Int8Weights& weights = impl_->weights;
  const ConstTensorView* residual =
      post.residual ? &post.residual->values : nullptr;
  STRIDER_RETURN_IF_ERROR(
      internal::CheckInt8Views(context.device(), input, output, post));
  STRIDER_RETURN_IF_ERROR(weights.filter.CheckRun(input.values, output.values,
                                                  residual, post.extras));
  STRIDER_RETURN_IF_ERROR(
      internal::CheckExtras(context.backend(), post.extras));
  STRIDER_RETURN_IF_ERROR(
      weights.CheckScales(input.params.scale, output.params.scale));
  STRIDER_ASSIGN_OR_RETURN(const Int8Conv* conv,
                           impl_->backends.For(context.backend()));

  std::string kernel;
  absl::Status status = conv->Run(
      context, {input, output, post, scope.recording() ? &kernel : nullptr});
  if (scope.recording()) {
    Describe(weights.filter,
             {input.values, DType::kInt8, impl_->has_bias, residual,
              output.values.shape(), context.backend(), kernel},
             scope);
  }
  return status;
}

}  // namespace strider
