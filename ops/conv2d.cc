#include "strider/ops/conv2d.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/conv_trace.h"
#include "strider/ops/cpu/channel_array.h"
#include "strider/ops/cpu/direct_conv.h"
#include "strider/ops/cpu/float_kernels.h"
#include "strider/ops/packing_cache.h"
#include "strider/profiler/scope.h"

namespace strider {

using internal::ConvFilter;
using internal::FloatKernels;
using internal::PackedFilter;
using internal::PanelLayout;

namespace {

std::string NameOf(const PackedFilter& packed, const FloatKernels& kernels) {
  return absl::StrCat(packed.layout.name, "/", IsaName(kernels.isa));
}

}  // namespace

class Conv2d::Impl {
 public:
  Impl(const ConvFilter& filter, Tensor weights, Buffer bias, bool has_bias)
      : filter_(filter),
        weights_(std::move(weights)),
        bias_(std::move(bias)),
        has_bias_(has_bias) {}

  const ConvFilter& filter() const { return filter_; }
  const Tensor& weights() const { return weights_; }
  bool has_bias() const { return has_bias_; }
  const float* bias() const { return bias_.data<float>(); }

  // Direct convolution is the only algorithm, and suits every input shape. One
  // that depends on the shape adds its own packed form here.
  absl::StatusOr<const PackedFilter*> Packed(
      const FloatKernels& kernels) const {
    return forms_.Get(kernels.isa, [&] { return Pack(kernels); });
  }

 private:
  absl::StatusOr<PackedFilter> Pack(const FloatKernels& kernels) const {
    const float* weights = weights_.data<float>();
    const int64_t depth = filter_.depth();
    return internal::PackFilter<float>(
        filter_,
        FitsLanewise(filter_, kernels.lanewise, kernels.gemm.lanes)
            ? PanelLayout::ForLanewise(filter_, kernels.lanewise)
            : PanelLayout::ForGemm(filter_, kernels.gemm, sizeof(float)),
        [=](int64_t channel, int64_t i) {
          return weights[channel * depth + i];
        });
  }

  const ConvFilter filter_;
  const Tensor weights_;  // Channels-last, kept for the forms not yet packed.
  const Buffer bias_;     // Zeros if there is none.
  const bool has_bias_;
  mutable internal::PackingCache<Isa, PackedFilter> forms_;
};

absl::StatusOr<Conv2d> Conv2d::Create(
    const ConvOptions& options, const ConstTensorView& weights,
    const std::optional<ConstTensorView>& bias) {
  STRIDER_ASSIGN_OR_RETURN(
      const ConvFilter filter,
      ConvFilter::Create(options, weights, DType::kFloat32, bias));
  STRIDER_ASSIGN_OR_RETURN(const Isa isa, DefaultIsa());
  STRIDER_ASSIGN_OR_RETURN(Tensor copy,
                           Tensor::CopyOf(weights, Layout::kChannelsLast));
  STRIDER_ASSIGN_OR_RETURN(
      Buffer biases,
      internal::MakeChannelArray<float>(filter.out_channels(), [&](int64_t c) {
        return bias ? bias->data<float>()[c] : 0.0F;
      }));
  auto impl = std::make_shared<const Impl>(filter, std::move(copy),
                                           std::move(biases), bias.has_value());
  STRIDER_RETURN_IF_ERROR(impl->Packed(KernelsFor<FloatKernels>(isa)).status());
  return Conv2d(std::move(impl));
}

absl::StatusOr<Shape> Conv2d::OutputShape(const Shape& input) const {
  return impl_->filter().OutputShape(input);
}

absl::Status Conv2d::Prepare(const Context& context, const Shape& input) const {
  STRIDER_RETURN_IF_ERROR(OutputShape(input).status());
  return impl_->Packed(KernelsFor<FloatKernels>(context.isa())).status();
}

absl::StatusOr<std::string> Conv2d::KernelName(const Context& context,
                                               const Shape& input) const {
  STRIDER_RETURN_IF_ERROR(OutputShape(input).status());
  const auto& kernels = KernelsFor<FloatKernels>(context.isa());
  STRIDER_ASSIGN_OR_RETURN(const PackedFilter* packed, impl_->Packed(kernels));
  return NameOf(*packed, kernels);
}

absl::Status Conv2d::Run(Context& context, const ConstTensorView& input,
                         const TensorView& output, const PostOps& post) const {
  profiler::Scope scope("conv2d", profiler::Category::kOperator);
  const ConstTensorView* residual = post.residual ? &*post.residual : nullptr;
  STRIDER_RETURN_IF_ERROR(CheckView("input", input, DType::kFloat32));
  STRIDER_RETURN_IF_ERROR(CheckView("output", output, DType::kFloat32));
  if (residual != nullptr) {
    STRIDER_RETURN_IF_ERROR(CheckView("residual", *residual, DType::kFloat32));
  }
  STRIDER_RETURN_IF_ERROR(impl_->filter().CheckRun(input, output, residual));
  const Activation& clamp = post.activation;
  if (!(clamp.min <= clamp.max)) {
    return absl::InvalidArgumentError(
        absl::StrCat("activation has min ", clamp.min, " and max ", clamp.max,
                     " but must have min <= max"));
  }

  const auto& kernels = KernelsFor<FloatKernels>(context.isa());
  STRIDER_ASSIGN_OR_RETURN(const PackedFilter* packed, impl_->Packed(kernels));
  if (scope.recording()) {
    internal::Describe(
        {impl_->filter(), input, impl_->weights(), impl_->has_bias(), residual,
         output.shape(), NameOf(*packed, kernels)},
        scope);
  }
  const internal::FloatEpilogueArgs epilogue = {
      impl_->bias(), clamp.min, clamp.max, clamp.min != Activation().min,
      clamp.max != Activation().max};
  return internal::RunDirectConv(
      context,
      {.filter = impl_->filter(),
       .packed = *packed,
       .conversion = {.convert = kernels.copy, .is_identity = true},
       .epilogue = &epilogue,
       .input = input,
       .output = output,
       .residual = residual != nullptr ? residual->raw_data() : nullptr});
}

}  // namespace strider
