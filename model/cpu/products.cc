#include <string>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/core/transpose.h"
#include "strider/model/cpu/kernels.h"
#include "strider/ops/convolution.h"
#include "strider/ops/nn/cpu/attention.h"
#include "strider/ops/nn/linear.h"

namespace strider::model {
namespace {

absl::Status RunConv(const Convolution& conv, const KernelArgs& args,
                     CopyFunction copy) {
  const internal::Extras extras = ExtrasOf(args.step);
  PostOps post = {.activation = args.step.clamp(), .extras = &extras};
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

// With fewer, the weights take longer to read than to multiply, even for AMX.
constexpr int64_t kLeastAmxRows = 48;

PostOps PostOpsOfLinear(const KernelArgs& args,
                        const internal::Extras& extras) {
  PostOps post = {.activation = args.step.clamp(), .extras = &extras};
  if (args.step.epilogue.residual)
    post.residual = Reshaped(args.in.back(), args.out[0].shape());
  return post;
}

// Each row is an image of one pixel, so that no algorithm mixes two.
absl::StatusOr<Kernel> LowerLinearAsConv(const Step& step, int64_t rows,
                                         const Context& context) {
  STRIDER_ASSIGN_OR_RETURN(const LoadedWeights weights,
                           LoadedWeights::Of(step, true));
  const Shape& matrix = weights.values.shape();
  STRIDER_ASSIGN_OR_RETURN(
      const Conv2d conv,
      Conv2d::Create(
          {.precision = step.As<op::Linear>()->precision},
          Reshaped(weights.values.view(), {matrix[0], matrix[1], 1, 1}),
          weights.BiasRow()));
  const Shape from = {rows, matrix[1], 1, 1};
  const Shape to = {rows, matrix[0], 1, 1};
  STRIDER_ASSIGN_OR_RETURN(std::string name, conv.KernelName(context, from));
  const auto run = [=](const KernelArgs& args) {
    const internal::Extras extras = ExtrasOf(args.step);
    PostOps post = PostOpsOfLinear(args, extras);
    if (post.residual)
      post.residual = Reshaped(*post.residual, to, Layout::kChannelsLast);
    return conv.Run(args.context,
                    Reshaped(args.in[0], from, Layout::kChannelsLast),
                    Reshaped(args.out[0], to, Layout::kChannelsLast), post);
  };
  return Kernel{run, std::move(name)};
}

}  // namespace

internal::Extras ExtrasOf(const Step& step) {
  const auto* conv = step.As<op::Conv>();
  return {step.epilogue.function,
          conv != nullptr ? conv->pitches : internal::Pitches{}};
}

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

absl::StatusOr<Kernel> LowerLinear(const Step& step, const Shape& input,
                                   const Context& context) {
  // Only convolution cuts floats into narrower factors.
  if (context.backend() == Backend::kNative && !WritesNothing(step) &&
      input.num_elements() > 0) {
    const int64_t rows = input.num_elements() / input.dims().back();
    if (step.As<op::Linear>()->precision == Precision::kFast ||
        (context.isa() == Isa::kAmx && rows >= kLeastAmxRows)) {
      return LowerLinearAsConv(step, rows, context);
    }
  }
  STRIDER_ASSIGN_OR_RETURN(const LoadedWeights weights,
                           LoadedWeights::Of(step, false));
  STRIDER_ASSIGN_OR_RETURN(
      const nn::Linear linear,
      nn::Linear::Create(
          {.transposed_weights = WeightsOf(step)->channel_axis == 1},
          weights.values, weights.BiasRow()));
  return Kernel{[linear](const KernelArgs& args) {
    const internal::Extras extras = ExtrasOf(args.step);
    return linear.RunWith(args.context, args.in[0], args.out[0],
                          PostOpsOfLinear(args, extras));
  }};
}

absl::Status Run(const op::Attention& op, const KernelArgs& args) {
  const int rows = op.output.shape.rank() - 2;
  const auto matrix = [&]<typename Float>(Float* data,
                                          const StridedView& view) {
    return internal::Matrix<Float>{data + view.offset, view.strides[rows],
                                   view.strides[rows + 1]};
  };
  const auto input = [&](size_t i) {
    return i < op.views.size() ? matrix(args.in[i].data<float>(), op.views[i])
                               : internal::Matrix<const float>{};
  };
  internal::LoopNest heads;
  internal::LoopNest mask_heads;
  for (int axis = 0; axis < rows; ++axis) {
    const auto step = [&](size_t i) { return op.views[i].strides[axis]; };
    heads.push_back({op.output.shape[axis],
                     {op.output.strides[axis], step(0), step(1), step(2)}});
    mask_heads.push_back({op.output.shape[axis], {step(op.views.size() - 1)}});
  }
  return RunAttention(args.context,
                      {.queries = op.output.shape[rows],
                       .keys = op.views[2].shape[rows],
                       .depth = op.views[1].shape[rows],
                       .width = op.output.shape[rows + 1],
                       .scale = op.scale,
                       .q = input(0),
                       .k = input(1),
                       .v = input(2),
                       .mask = input(3),
                       .output = matrix(args.out[0].data<float>(), op.output)},
                      heads, mask_heads);
}

}  // namespace strider::model
