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
#include "strider/ops/cpu/winograd/choice.h"
#include "strider/ops/cpu/winograd/pack.h"
#include "strider/ops/cpu/winograd/winograd_conv.h"
#include "strider/ops/packing_cache.h"
#include "strider/profiler/scope.h"

namespace strider {

using internal::ConvFilter;
using internal::FloatKernels;
using internal::PackedFilter;
using internal::PanelLayout;

namespace {

// The weights as one algorithm reads them on one instruction set.
struct Form {
  std::string Name() const {
    return absl::StrCat(packed.layout.name, "/", IsaName(kernels->isa));
  }

  const FloatKernels* kernels;
  int winograd_side;  // 0 for direct convolution.
  PackedFilter packed;
};

}  // namespace

class Conv2d::Impl {
 public:
  Impl(const ConvFilter& filter, ConvAlgorithm algorithm, Tensor weights,
       Buffer bias, bool has_bias)
      : filter(filter),
        algorithm(algorithm),
        weights(std::move(weights)),
        bias(std::move(bias)),
        has_bias(has_bias) {}

  absl::StatusOr<const Form*> FormFor(Isa isa, const Shape& input) const {
    STRIDER_ASSIGN_OR_RETURN(const Shape output, filter.OutputShape(input));
    const auto& kernels = KernelsFor<FloatKernels>(isa);
    return Get(kernels, ChooseWinogradSide(filter, algorithm, output,
                                           kernels.gemm.lanes));
  }

  absl::Status PackUnlessShapeDecides(Isa isa) const {
    if (MayUseWinograd(filter, algorithm)) return absl::OkStatus();
    return Get(KernelsFor<FloatKernels>(isa), 0).status();
  }

  const ConvFilter filter;
  const ConvAlgorithm algorithm;
  const Tensor weights;  // Channels-last, kept for the forms not yet packed.
  const Buffer bias;     // Zeros if there is none.
  const bool has_bias;

 private:
  absl::StatusOr<const Form*> Get(const FloatKernels& kernels, int side) const {
    return forms_.Get({kernels.isa, side}, [&]() -> absl::StatusOr<Form> {
      STRIDER_ASSIGN_OR_RETURN(PackedFilter packed,
                               side == 0
                                   ? PackDirect(kernels)
                                   : PackWinograd(filter, weights.data<float>(),
                                                  side, kernels.gemm));
      return Form{&kernels, side, std::move(packed)};
    });
  }

  absl::StatusOr<PackedFilter> PackDirect(const FloatKernels& kernels) const {
    const float* values = weights.data<float>();
    const int64_t depth = filter.depth();
    return internal::PackFilter<float>(
        filter,
        FitsLanewise(filter, kernels.lanewise, kernels.gemm.lanes)
            ? PanelLayout::ForLanewise(filter, kernels.lanewise)
            : PanelLayout::ForGemm(filter, kernels.gemm, sizeof(float)),
        [=](int64_t channel, int64_t i) {
          return values[channel * depth + i];
        });
  }

  mutable internal::PackingCache<std::pair<Isa, int>, Form> forms_;
};

absl::StatusOr<Conv2d> Conv2d::Create(
    const ConvOptions& options, const ConstTensorView& weights,
    const std::optional<ConstTensorView>& bias) {
  STRIDER_ASSIGN_OR_RETURN(
      const ConvFilter filter,
      ConvFilter::Create(options, weights, DType::kFloat32, bias));
  if (options.algorithm == ConvAlgorithm::kWinograd) {
    STRIDER_RETURN_IF_ERROR(CheckWinograd(filter));
  }
  STRIDER_ASSIGN_OR_RETURN(const Isa isa, DefaultIsa());
  STRIDER_ASSIGN_OR_RETURN(Tensor copy,
                           Tensor::CopyOf(weights, Layout::kChannelsLast));
  STRIDER_ASSIGN_OR_RETURN(
      Buffer biases,
      internal::MakeChannelArray<float>(filter.out_channels(), [&](int64_t c) {
        return bias ? bias->data<float>()[c] : 0.0F;
      }));
  auto impl =
      std::make_shared<const Impl>(filter, options.algorithm, std::move(copy),
                                   std::move(biases), bias.has_value());
  STRIDER_RETURN_IF_ERROR(impl->PackUnlessShapeDecides(isa));
  return Conv2d(std::move(impl));
}

absl::StatusOr<Shape> Conv2d::OutputShape(const Shape& input) const {
  return impl_->filter.OutputShape(input);
}

absl::Status Conv2d::Prepare(const Context& context, const Shape& input) const {
  return impl_->FormFor(context.isa(), input).status();
}

absl::StatusOr<std::string> Conv2d::KernelName(const Context& context,
                                               const Shape& input) const {
  STRIDER_ASSIGN_OR_RETURN(const Form* form,
                           impl_->FormFor(context.isa(), input));
  return form->Name();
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
  STRIDER_RETURN_IF_ERROR(impl_->filter.CheckRun(input, output, residual));
  const Activation& clamp = post.activation;
  if (!(clamp.min <= clamp.max)) {
    return absl::InvalidArgumentError(
        absl::StrCat("activation has min ", clamp.min, " and max ", clamp.max,
                     " but must have min <= max"));
  }

  STRIDER_ASSIGN_OR_RETURN(const Form* form,
                           impl_->FormFor(context.isa(), input.shape()));
  if (scope.recording()) {
    internal::Describe({impl_->filter, input, impl_->weights, impl_->has_bias,
                        residual, output.shape(), form->Name()},
                       scope);
  }
  const internal::FloatEpilogueArgs epilogue = {
      impl_->bias.data<float>(), clamp.min, clamp.max,
      clamp.min != Activation().min, clamp.max != Activation().max};
  const internal::ConvArgs args = {
      .filter = impl_->filter,
      .packed = form->packed,
      .conversion = {.convert = form->kernels->copy, .is_identity = true},
      .epilogue = &epilogue,
      .input = input,
      .output = output,
      .residual = residual != nullptr ? residual->raw_data() : nullptr};
  return form->winograd_side == 0
             ? RunDirectConv(context, args)
             : RunWinogradConv(context, args, form->winograd_side);
}

}  // namespace strider
