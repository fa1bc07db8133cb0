#include <algorithm>
#include <string>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/core/transpose.h"
#include "strider/model/cpu/kernels.h"
#include "strider/ops/convolution.h"
#include "strider/ops/nn/linear.h"
#include "strider/ops/nn/normalize.h"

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

absl::Status Run(const op::Attention& op, const KernelArgs& args) {
  const int last = args.out[0].shape().rank() - 1;
  // Some rows of the matrix of that number.
  const auto rows_of = [&]<typename View>(const View& view, int64_t matrix,
                                          int64_t first, int64_t count) {
    const int64_t height = view.shape()[last - 1];
    const int64_t width = view.shape()[last];
    return View(view.template data<float>() + (matrix * height + first) * width,
                {std::min(count, height - first), width});
  };
  const Shape& room = args.out[1].shape();
  const int64_t queries = args.out[0].shape()[last - 1];
  const int64_t matrices =
      Shape(args.out[0].shape().dims().first(last - 1)).num_elements();
  for (int64_t i = 0; i < matrices; ++i) {
    for (int64_t first = 0; first < queries; first += room[0]) {
      const TensorView result = rows_of(args.out[0], i, first, room[0]);
      const TensorView scores =
          Reshaped(args.out[1], {result.shape()[0], room[1]});
      STRIDER_RETURN_IF_ERROR(nn::MatMul(
          args.context, op.scores, rows_of(args.in[0], i, first, room[0]),
          rows_of(args.in[1], i, 0, INT64_MAX), scores));
      STRIDER_RETURN_IF_ERROR(nn::Softmax(args.context, 1, scores, scores));
      STRIDER_RETURN_IF_ERROR(nn::MatMul(args.context, {}, scores,
                                         rows_of(args.in[2], i, 0, INT64_MAX),
                                         result));
    }
  }
  return absl::OkStatus();
}

}  // namespace strider::model
