#include "strider/ops/conv2d.h"

#include <utility>

#include "strider/core/status_macros.h"
#include "strider/ops/conv_access.h"
#include "strider/ops/conv_backend.h"
#include "strider/ops/conv_trace.h"
#include "strider/ops/cpu/epilogue_setup.h"
#include "strider/profiler/scope.h"

namespace strider {
namespace {

using internal::ConvFilter;
using internal::FloatConv;
using internal::FloatWeights;
using Backends = internal::BackendSet<FloatConv, FloatWeights>;

constexpr Backends::Row kBackends[] = {
    {Backend::kNative, internal::MakeNativeFloatConv},
#if STRIDER_LINKS_XNNPACK
    {Backend::kXnnpack, internal::MakeXnnpackFloatConv},
#endif
#if STRIDER_LINKS_CUDA
    {Backend::kCuda, internal::MakeCudaFloatConv},
#endif
};

}  // namespace

class Conv2d::Impl {
 public:
  explicit Impl(FloatWeights weights) : weights(std::move(weights)) {}

  mutable FloatWeights weights;  // Only ReleaseWeights() changes them.
  Backends backends;
};

absl::StatusOr<Conv2d> Conv2d::Create(
    const ConvOptions& options, const ConstTensorView& weights,
    const std::optional<ConstTensorView>& bias) {
  STRIDER_ASSIGN_OR_RETURN(
      const ConvFilter filter,
      ConvFilter::Create(options, weights, DType::kFloat32, bias));
  STRIDER_ASSIGN_OR_RETURN(Tensor copy,
                           Tensor::CopyOf(weights, Layout::kChannelsLast));
  STRIDER_ASSIGN_OR_RETURN(
      Buffer biases,
      internal::MakeChannelArray<float>(filter.out_channels(), [&](int64_t c) {
        return bias ? bias->data<float>()[c] : 0.0F;
      }));
  auto impl = std::make_shared<Impl>(
      FloatWeights{filter, options.algorithm, options.precision,
                   std::move(copy), std::move(biases), bias.has_value()});
  STRIDER_ASSIGN_OR_RETURN(impl->backends,
                           Backends::Create(kBackends, impl->weights));
  return Conv2d(std::move(impl));
}

void internal::ConvAccess::ReleaseWeights(const Conv2d& conv, Reload reload) {
  FloatWeights& weights = conv.impl_->weights;
  // A filter of one row, or of one pixel, may come without those axes.
  weights.reload = [reload = std::move(reload),
                    shape =
                        weights.values.shape()]() -> absl::StatusOr<Tensor> {
    STRIDER_ASSIGN_OR_RETURN(const Tensor given, reload());
    return Tensor::CopyOf({given.data<float>(), shape, given.layout()},
                          Layout::kChannelsLast);
  };
  weights.values = *Tensor::Allocate(DType::kFloat32, {0});
}

absl::StatusOr<Shape> Conv2d::OutputShape(const Shape& input) const {
  return impl_->weights.filter.OutputShape(input);
}

absl::Status Conv2d::Prepare(const Context& context, const Shape& input) const {
  STRIDER_RETURN_IF_ERROR(OutputShape(input).status());
  STRIDER_ASSIGN_OR_RETURN(const FloatConv* conv,
                           impl_->backends.For(context.backend()));
  return conv->Prepare(context, input);
}

absl::StatusOr<std::string> Conv2d::KernelName(const Context& context,
                                               const Shape& input) const {
  STRIDER_RETURN_IF_ERROR(OutputShape(input).status());
  STRIDER_ASSIGN_OR_RETURN(const FloatConv* conv,
                           impl_->backends.For(context.backend()));
  return conv->KernelName(context, input);
}

absl::Status Conv2d::Run(Context& context, const ConstTensorView& input,
                         const TensorView& output, const PostOps& post) const {
  profiler::Scope scope("conv2d", profiler::Category::kOperator);
  const FloatWeights& weights = impl_->weights;
  const ConstTensorView* residual = post.residual ? &*post.residual : nullptr;
  STRIDER_RETURN_IF_ERROR(
      internal::CheckFloatViews(context.device(), input, output, post));
  STRIDER_RETURN_IF_ERROR(
      weights.filter.CheckRun(input, output, residual, post.extras));
  STRIDER_RETURN_IF_ERROR(
      internal::CheckExtras(context.backend(), post.extras));
  STRIDER_ASSIGN_OR_RETURN(const FloatConv* conv,
                           impl_->backends.For(context.backend()));

  std::string kernel;
  absl::Status status = conv->Run(
      context, {input, output, post, scope.recording() ? &kernel : nullptr});
  if (scope.recording()) {
    Describe(weights.filter,
             {input, DType::kFloat32, weights.has_bias, residual,
              output.shape(), context.backend(), kernel},
             scope);
  }
  return status;
}

}  // namespace strider
