#include <string>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/core/transpose.h"
#include "strider/model/cpu/kernels.h"
#include "strider/ops/convolution.h"
#include "strider/ops/nn/linear.h"

namespace strider::model {
namespace {

absl::Status RunConv(const Convolution& conv, const KernelArgs& args,
                     CopyFunction copy) {
  PostOps post = {.activation = args.step.clamp()};
  if (args.step.epilogue.residual) {
    STRIDER_ASSIGN_OR_RETURN(
        post.residual,
        LaidOutAs(args.context, args.in.back(), args.out[0], copy));
  }
  return conv.Run(args.context, args.in[0], args.out[0], post);
}

// Weights that arrive with the input have to be packed on every run.
absl::Status PackAndRunConv(const KernelArgs& args) {
  std::optional<ConstTensorView> bias;
  if (args.in.size() > (args.step.epilogue.residual ? 3 : 2)) bias = args.in[2];
  STRIDER_ASSIGN_OR_RETURN(
      const Convolution conv,
      Convolution::Create(args.step.As<op::Conv>()->options, args.in[1], bias));
  return RunConv(conv, args, nn::Copy);
}

}  // namespace

absl::StatusOr<LoadedWeights> LoadedWeights::Of(const Step& step,
                                                bool channels_first) {
  const Weights& weights = *WeightsOf(step);
  STRIDER_ASSIGN_OR_RETURN(Tensor values, weights.values->Load());
  if (channels_first && step.As<op::Linear>() && weights.channel_axis == 1) {
    const Shape shape = values.shape();
    STRIDER_ASSIGN_OR_RETURN(
        Tensor turned, Tensor::Allocate(values.dtype(), {shape[1], shape[0]}));
    Transpose(SizeOf(values.dtype()), shape[0], shape[1],
              values.view().raw_data(), shape[1], turned.view().raw_data(),
              shape[0]);
    values = std::move(turned);
  }
  LoadedWeights loaded = {std::move(values)};
  if (step.epilogue.bias) {
    STRIDER_ASSIGN_OR_RETURN(loaded.bias, step.epilogue.bias->Load());
  }
  return loaded;
}

std::optional<ConstTensorView> LoadedWeights::BiasRow() const {
  if (!bias) return std::nullopt;
  return Reshaped(bias->view(), {bias->shape().num_elements()});
}

absl::StatusOr<Kernel> LowerConv(const Step& step, const Shape& input,
                                 const Context& context, CopyFunction copy) {
  if (WeightsOf(step) == nullptr) return Kernel{PackAndRunConv, "", true};
  STRIDER_ASSIGN_OR_RETURN(const LoadedWeights weights,
                           LoadedWeights::Of(step, true));
  STRIDER_ASSIGN_OR_RETURN(
      const Convolution conv,
      Convolution::Create(step.As<op::Conv>()->options, weights.values,
                          weights.BiasRow()));
  STRIDER_RETURN_IF_ERROR(conv.Prepare(context, input));
  STRIDER_ASSIGN_OR_RETURN(std::string name, conv.KernelName(context, input));
  return Kernel{
      [=](const KernelArgs& args) { return RunConv(conv, args, copy); },
      std::move(name), /*follows_backend=*/true};
}

absl::StatusOr<Kernel> LowerLinear(const Step& step) {
  STRIDER_ASSIGN_OR_RETURN(const LoadedWeights weights,
                           LoadedWeights::Of(step, false));
  STRIDER_ASSIGN_OR_RETURN(
      const nn::Linear linear,
      nn::Linear::Create(
          {.transposed_weights = WeightsOf(step)->channel_axis == 1},
          weights.values, weights.BiasRow()));
  return Kernel{[linear](const KernelArgs& args) {
    return linear.Run(args.context, args.in[0], args.out[0], args.step.clamp());
  }};
}

}  // namespace strider::model
