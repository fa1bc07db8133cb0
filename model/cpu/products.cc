#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/core/transpose.h"
#include "strider/model/cpu/kernels.h"
#include "strider/model/graph/recipe.h"
#include "strider/ops/conv_access.h"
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

absl::StatusOr<Tensor> LoadValues(const Weights& weights, bool transposes) {
  STRIDER_ASSIGN_OR_RETURN(Tensor values, weights.values->Load());
  if (!transposes) return values;
  const Shape shape = values.shape();
  STRIDER_ASSIGN_OR_RETURN(
      Tensor turned, Tensor::Allocate(values.dtype(), {shape[1], shape[0]}));
  Transpose(SizeOf(values.dtype()), shape[0], shape[1],
            values.view().raw_data(), shape[1], turned.view().raw_data(),
            shape[0]);
  return turned;
}

bool HasChannelsLast(const Step& step) {
  return step.As<op::Linear>() && WeightsOf(step)->channel_axis == 1;
}

// The step's product as a convolution that is ready for `input`.
absl::StatusOr<std::shared_ptr<const Convolution>> SharedConvolution(
    const Step& step, const ConvolutionOptions& options, const Shape& filter,
    const Shape& input, const Context& context, WeightStore& store) {
  const auto create = [&]() -> absl::StatusOr<Convolution> {
    STRIDER_ASSIGN_OR_RETURN(const LoadedWeights weights,
                             LoadedWeights::Of(step, true));
    STRIDER_ASSIGN_OR_RETURN(
        Convolution conv,
        Convolution::Create(options, Reshaped(weights.values.view(), filter),
                            weights.BiasRow()));
    STRIDER_RETURN_IF_ERROR(conv.Prepare(context, input));
    if (store.rereads()) {
      internal::ConvAccess::ReleaseWeights(
          conv,
          std::bind_front(LoadValues, *WeightsOf(step), HasChannelsLast(step)));
    }
    return conv;
  };
  STRIDER_ASSIGN_OR_RETURN(
      std::shared_ptr<const Convolution> conv,
      store.Get<Convolution>(RecipeOfProduct("convolution", step), create));
  STRIDER_RETURN_IF_ERROR(conv->Prepare(context, input));
  return conv;
}

// Each row is an image of one pixel, so that no algorithm mixes two.
absl::StatusOr<Kernel> LowerLinearAsConv(const Step& step, const Shape& input,
                                         const Context& context,
                                         WeightStore& store) {
  const op::Linear& linear = *step.As<op::Linear>();
  const int64_t inputs = input.dims().back();
  const int64_t outputs =
      linear.weights.values->type.shape[linear.weights.channel_axis];
  const Shape from = {input.num_elements() / inputs, inputs, 1, 1};
  const Shape to = {from[0], outputs, 1, 1};
  STRIDER_ASSIGN_OR_RETURN(
      const std::shared_ptr<const Convolution> conv,
      SharedConvolution(step,
                        {.axes = {{}, {}},
                         .algorithm = linear.algorithm,
                         .precision = linear.precision},
                        {outputs, inputs, 1, 1}, from, context, store));
  STRIDER_ASSIGN_OR_RETURN(std::string name, conv->KernelName(context, from));
  const auto run = [=](const KernelArgs& args) {
    const internal::Extras extras = ExtrasOf(args.step);
    PostOps post = PostOpsOfLinear(args, extras);
    if (post.residual)
      post.residual = Reshaped(*post.residual, to, Layout::kChannelsLast);
    return conv->Run(args.context,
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

std::string RecipeOfProduct(const char* name, const Step& step) {
  const auto& [values, channel_axis, quantization] = *WeightsOf(step);
  const std::string constants =
      RecipeOf("constants", values, channel_axis, quantization.params,
               quantization.axis, step.epilogue.bias);
  if (const auto* linear = step.As<op::Linear>()) {
    return RecipeOf(name, false, constants, linear->algorithm,
                    linear->precision);
  }
  const auto& [axes, groups, transposed, algorithm, precision] =
      step.As<op::Conv>()->options;
  return RecipeOf(name, true, constants, axes, groups, transposed, algorithm,
                  precision);
}

absl::StatusOr<LoadedWeights> LoadedWeights::Of(const Step& step,
                                                bool channels_first) {
  STRIDER_ASSIGN_OR_RETURN(
      Tensor values,
      LoadValues(*WeightsOf(step), channels_first && HasChannelsLast(step)));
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
                                 const Context& context, WeightStore& store,
                                 CopyFunction copy) {
  if (WeightsOf(step) == nullptr) return Kernel{PackAndRunConv, "", true};
  STRIDER_ASSIGN_OR_RETURN(
      const std::shared_ptr<const Convolution> conv,
      SharedConvolution(step, step.As<op::Conv>()->options,
                        WeightsOf(step)->values->type.shape, input, context,
                        store));
  STRIDER_ASSIGN_OR_RETURN(std::string name, conv->KernelName(context, input));
  return Kernel{
      [=](const KernelArgs& args) { return RunConv(*conv, args, copy); },
      std::move(name), /*follows_backend=*/true};
}

absl::StatusOr<Kernel> LowerLinear(const Step& step, const Shape& input,
                                   const Context& context, WeightStore& store) {
  // Only convolution cuts floats into narrower factors.
  if (context.backend() == Backend::kNative && !WritesNothing(step) &&
      input.num_elements() > 0) {
    const op::Linear& op = *step.As<op::Linear>();
    const int64_t rows = input.num_elements() / input.dims().back();
    if (op.precision == Precision::kFast ||
        (context.isa() == Isa::kAmx && rows >= kLeastAmxRows &&
         op.algorithm == ConvAlgorithm::kAuto)) {
      return LowerLinearAsConv(step, input, context, store);
    }
  }
  const auto create = [&]() -> absl::StatusOr<nn::Linear> {
    STRIDER_ASSIGN_OR_RETURN(const LoadedWeights weights,
                             LoadedWeights::Of(step, false));
    return nn::Linear::Create({.transposed_weights = HasChannelsLast(step)},
                              weights.values, weights.BiasRow());
  };
  STRIDER_ASSIGN_OR_RETURN(
      const std::shared_ptr<const nn::Linear> linear,
      store.Get<nn::Linear>(RecipeOfProduct("linear", step), create));
  return Kernel{[linear](const KernelArgs& args) {
    const internal::Extras extras = ExtrasOf(args.step);
    return linear->RunWith(args.context, args.in[0], args.out[0],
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
