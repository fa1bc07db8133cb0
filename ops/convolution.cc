#include "strider/ops/convolution.h"

#include <deque>

#include "strider/core/status_macros.h"
#include "strider/ops/conv_access.h"
#include "strider/ops/conv_backend.h"
#include "strider/ops/conv_trace.h"
#include "strider/ops/convolution_geometry.h"
#include "strider/ops/cpu/epilogue_setup.h"
#include "strider/ops/sub_convolutions.h"
#include "strider/profiler/scope.h"

namespace strider {
namespace {

using internal::ConvolutionGeometry;
using internal::FloatWeights;
using internal::WithHeight;

struct Part {
  FloatWeights weights;
  std::unique_ptr<internal::FloatConv> conv;  // Refers to the weights.
};

absl::StatusOr<FloatWeights> WeightsFor(
    const internal::SubConvolution& part, const ConvolutionGeometry& whole,
    const ConstTensorView& weights,
    const std::optional<ConstTensorView>& bias) {
  STRIDER_ASSIGN_OR_RETURN(Tensor values, WeightsOf(part, whole, weights));
  const auto bias_of = [&](int64_t c) {
    return bias ? bias->data<float>()[c % whole.filter.out_channels()] : 0.0F;
  };
  STRIDER_ASSIGN_OR_RETURN(
      Buffer biases,
      internal::MakeChannelArray<float>(part.filter.out_channels(), bias_of));
  return FloatWeights{part.filter,       part.algorithm,    whole.precision,
                      std::move(values), std::move(biases), bias.has_value()};
}

}  // namespace

// It has either `planar` or `parts`.
struct Convolution::Impl {
  ConvolutionGeometry geometry;
  std::optional<Conv2d> planar;
  std::deque<Part> parts;
};

absl::StatusOr<Shape> ConvolutionShape(const ConvolutionOptions& options,
                                       const Shape& input,
                                       const Shape& weights) {
  STRIDER_ASSIGN_OR_RETURN(const ConvolutionGeometry geometry,
                           ConvolutionGeometry::Create(options, weights));
  return geometry.OutputShape(input);
}

absl::StatusOr<Convolution> Convolution::Create(
    const ConvolutionOptions& options, const ConstTensorView& weights,
    const std::optional<ConstTensorView>& bias) {
  auto impl = std::make_shared<Impl>();
  STRIDER_ASSIGN_OR_RETURN(
      impl->geometry,
      ConvolutionGeometry::Create(options, weights, DType::kFloat32, bias));
  const ConvolutionGeometry& whole = impl->geometry;
  if (whole.is_planar()) {
    STRIDER_ASSIGN_OR_RETURN(
        impl->planar,
        Conv2d::Create(whole.PlanarOptions(), WithHeight(weights), bias));
    return Convolution(std::move(impl));
  }
  for (const internal::SubConvolution& sub : SubConvolutionsOf(whole)) {
    STRIDER_ASSIGN_OR_RETURN(FloatWeights own,
                             WeightsFor(sub, whole, weights, bias));
    Part& part = impl->parts.emplace_back(Part{std::move(own)});
    STRIDER_ASSIGN_OR_RETURN(part.conv, MakeNativeFloatConv(part.weights));
  }
  return Convolution(std::move(impl));
}

void internal::ConvAccess::ReleaseWeights(const Convolution& conv,
                                          Reload reload) {
  const std::optional<Conv2d>& planar = conv.impl_->planar;
  if (planar) ReleaseWeights(*planar, std::move(reload));
}

absl::StatusOr<Shape> Convolution::OutputShape(const Shape& input) const {
  return impl_->geometry.OutputShape(input);
}

absl::Status Convolution::Prepare(const Context& context,
                                  const Shape& input) const {
  STRIDER_RETURN_IF_ERROR(OutputShape(input).status());
  if (impl_->planar) return impl_->planar->Prepare(context, WithHeight(input));
  STRIDER_RETURN_IF_ERROR(impl_->geometry.CheckBackend(context.backend()));
  for (const Part& part : impl_->parts)
    STRIDER_RETURN_IF_ERROR(part.conv->Prepare(context, input));
  return absl::OkStatus();
}

absl::StatusOr<std::string> Convolution::KernelName(const Context& context,
                                                    const Shape& input) const {
  STRIDER_RETURN_IF_ERROR(OutputShape(input).status());
  if (impl_->planar)
    return impl_->planar->KernelName(context, WithHeight(input));
  STRIDER_RETURN_IF_ERROR(impl_->geometry.CheckBackend(context.backend()));
  return impl_->parts.front().conv->KernelName(context, input);
}

absl::Status Convolution::Run(Context& context, const ConstTensorView& input,
                              const TensorView& output,
                              const PostOps& post) const {
  const auto& [geometry, planar, parts] = *impl_;
  if (planar && geometry.rank == 2)
    return planar->Run(context, input, output, post);
  if (!planar)
    STRIDER_RETURN_IF_ERROR(geometry.CheckBackend(context.backend()));
  const ConstTensorView* residual = post.residual ? &*post.residual : nullptr;
  STRIDER_RETURN_IF_ERROR(
      internal::CheckFloatViews(context.device(), input, output, post));
  STRIDER_RETURN_IF_ERROR(
      geometry.CheckRun(input, output, residual, post.extras));
  if (planar) {
    PostOps row_post = post;
    if (post.residual) row_post.residual = WithHeight(*post.residual);
    return planar->Run(context, WithHeight(input), WithHeight(output),
                       row_post);
  }

  profiler::Scope scope(OperatorName(geometry), profiler::Category::kOperator);
  std::string kernel;
  for (const Part& part : parts) {
    const bool names = scope.recording() && kernel.empty();
    STRIDER_RETURN_IF_ERROR(part.conv->Run(
        context, {input, output, post, names ? &kernel : nullptr}));
  }
  if (scope.recording()) {
    Describe(geometry,
             {input, DType::kFloat32, parts.front().weights.has_bias, residual,
              output.shape(), context.backend(), kernel},
             scope);
  }
  return absl::OkStatus();
}

}  // namespace strider
