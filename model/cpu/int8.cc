#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <string>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/cpu/kernels.h"
#include "strider/ops/cpu/epilogue_setup.h"
#include "strider/ops/nn/elementwise.h"
#include "strider/quant/nn/nn.h"
#include "strider/quant/quantize.h"
#include "strider/quant/quantized_convolution.h"

namespace strider::model {
namespace {

// A product's constants, with the output channels first.
struct Int8Constants {
  static absl::StatusOr<Int8Constants> Of(const Step& step) {
    STRIDER_ASSIGN_OR_RETURN(LoadedWeights loaded,
                             LoadedWeights::Of(step, true));
    Quantization quantization = WeightsOf(step)->quantization;
    if (quantization.axis && step.As<op::Linear>()) quantization.axis = 0;
    // The kernels take int8 weights, so uint8 ones are lowered by 128 in place.
    const TensorView weights(loaded.values.view().raw_data(), DType::kInt8,
                             loaded.values.shape());
    if (loaded.values.dtype() == DType::kUInt8) {
      for (int8_t& value : weights.elements<int8_t>()) value ^= -128;
      for (QParams& params : quantization.params) params.zero_point -= 128;
    }
    return Int8Constants{std::move(loaded), weights, std::move(quantization)};
  }

  LoadedWeights loaded;
  ConstTensorView weights;
  Quantization quantization;
};

// For the kernels that have no clamp of their own.
absl::Status ClampInPlace(const KernelArgs& args) {
  if (!args.step.epilogue.requantization) {
    const auto [min, max] = args.step.clamp();
    return nn::Unary(args.context, {nn::UnaryOp::kClip, min, max}, args.out[0],
                     args.out[0]);
  }
  const QParams& params = *args.step.epilogue.requantization;
  return int8::Requantize(args.context, {args.out[0], params},
                          {args.out[0], params}, args.step.clamp());
}

absl::Status ApplyInPlace(Context& context,
                          const internal::OutputFunction& stage,
                          const TensorView& values) {
  STRIDER_RETURN_IF_ERROR(nn::Unary(context, stage.function, values, values));
  if (stage.scale == 1 && stage.shift == 0) return absl::OkStatus();
  for (float& value : values.elements<float>())
    value = value * stage.scale + stage.shift;
  return absl::OkStatus();
}

// It reads its weights once for each row, but they are half as large as a
// convolution's may be.
constexpr int64_t kMostRowsOfLinear = 2;

absl::StatusOr<Kernel> LowerRowByRow(const Step& step, int64_t features,
                                     WeightStore& store) {
  const auto create = [&]() -> absl::StatusOr<int8::Linear> {
    STRIDER_ASSIGN_OR_RETURN(const Int8Constants given,
                             Int8Constants::Of(step));
    return int8::Linear::Create(given.weights, given.quantization,
                                given.loaded.BiasRow());
  };
  STRIDER_ASSIGN_OR_RETURN(
      const std::shared_ptr<const int8::Linear> linear,
      store.Get<int8::Linear>(RecipeOfProduct("int8 linear", step), create));
  const auto run = [=](const KernelArgs& args) -> absl::Status {
    const TensorView to =
        Reshaped(args.out[0], {args.in[0].shape()[0], features});
    STRIDER_RETURN_IF_ERROR(
        linear->Run(args.context, {args.in[0], args.step.input_params[0]}, to));
    if (const auto& function = args.step.epilogue.function)
      STRIDER_RETURN_IF_ERROR(ApplyInPlace(args.context, *function, to));
    return args.step.epilogue.clamp ? ClampInPlace(args) : absl::OkStatus();
  };
  return Kernel{run, "linear_i8"};
}

// The kernel can depend on the values, so this names the one for any values.
absl::StatusOr<std::string> KernelName(const Context& context,
                                       const QuantizedConvolution& conv,
                                       const TensorType& type,
                                       const QParams& params) {
  STRIDER_ASSIGN_OR_RETURN(
      Tensor largest,
      Tensor::Allocate(type.dtype, type.shape, Layout::kChannelsLast));
  std::fill_n(static_cast<uint8_t*>(largest.view().raw_data()), type.bytes(),
              type.dtype == DType::kInt8 ? 127 : 255);
  return conv.KernelName(context, {largest, params});
}

// How a convolution, which itself clamps only as a ReLU does, does a step's.
struct ClampPlan {
  static ClampPlan Of(Step step) {
    const auto [min, max] = step.clamp();
    const std::optional<QParams>& output = step.epilogue.requantization;
    if (!output)
      return {min == 0, !std::isinf(max) || (min != 0 && !std::isinf(min))};
    const bool relu = int8::Nearest(min, step.output_types[0].dtype, *output) ==
                      output->zero_point;
    if (relu) step.epilogue.clamp = Activation{.max = max};
    return {relu, ClampNarrows(step)};
  }

  bool relu;
  bool second_pass;
};

// Null if the step has none.
absl::StatusOr<std::shared_ptr<const Buffer>> LoadFactors(const Step& step) {
  if (!step.epilogue.factors) return nullptr;
  STRIDER_ASSIGN_OR_RETURN(const Tensor given, step.epilogue.factors->Load());
  STRIDER_ASSIGN_OR_RETURN(
      Buffer factors,
      internal::MakeChannelArray<float>(given.shape()[0], [&](int64_t c) {
        return given.data<float>()[c] / step.epilogue.requantization->scale;
      }));
  return std::make_shared<const Buffer>(std::move(factors));
}

}  // namespace

absl::StatusOr<Kernel> LowerInt8Product(const Step& step, TensorType input,
                                        const Context& context,
                                        WeightStore& store) {
  const auto* image = step.As<op::Conv>();
  Shape filter = WeightsOf(step)->values->type.shape;
  Shape result = step.output_types[0].shape;
  if (image == nullptr) {
    const int axis = WeightsOf(step)->channel_axis;
    // Only the native backend's convolutions give floats.
    if (!step.epilogue.requantization && !step.epilogue.residual &&
        (input.shape[0] <= kMostRowsOfLinear ||
         context.backend() != Backend::kNative)) {
      return LowerRowByRow(step, filter[axis], store);
    }
    // A matrix is an image of one column, and its product a 1x1 convolution.
    filter = {filter[axis], filter[1 - axis], 1, 1};
    result = {1, filter[0], input.shape[0], 1};
    input.shape = {1, filter[1], input.shape[0], 1};
  }
  const auto create = [&]() -> absl::StatusOr<QuantizedConvolution> {
    STRIDER_ASSIGN_OR_RETURN(const Int8Constants given,
                             Int8Constants::Of(step));
    return QuantizedConvolution::Create(
        image != nullptr ? image->options
                         : ConvolutionOptions{.axes = {{}, {}}},
        Reshaped(given.weights, filter), given.quantization,
        given.loaded.BiasRow());
  };
  STRIDER_ASSIGN_OR_RETURN(
      const std::shared_ptr<const QuantizedConvolution> conv,
      store.Get<QuantizedConvolution>(RecipeOfProduct("int8 convolution", step),
                                      create));
  STRIDER_RETURN_IF_ERROR(conv->Prepare(context, input.shape));
  STRIDER_ASSIGN_OR_RETURN(std::string name, KernelName(context, *conv, input,
                                                        step.input_params[0]));
  STRIDER_ASSIGN_OR_RETURN(const std::shared_ptr<const Buffer> factors,
                           LoadFactors(step));

  const auto run =
      [=, is_image = image != nullptr,
       clamp = ClampPlan::Of(step)](const KernelArgs& args) -> absl::Status {
    const std::vector<QParams>& params = args.step.input_params;
    const Epilogue& epilogue = args.step.epilogue;
    const auto as_image = [&](const ConstTensorView& view, const Shape& shape) {
      return is_image ? view : Reshaped(view, shape, Layout::kChannelsLast);
    };
    const TensorView to = Reshaped(args.out[0], result, Layout::kChannelsLast);
    internal::Extras extras = ExtrasOf(args.step);
    extras.float_output = !epilogue.requantization;
    if (factors) extras.factors = factors->data<float>();
    QuantizedPostOps post = {.relu = clamp.relu, .extras = &extras};
    if (epilogue.residual) {
      STRIDER_ASSIGN_OR_RETURN(
          const ConstTensorView term,
          LaidOutAs(args.context, as_image(args.in.back(), result), to));
      post.residual = {term, params.back()};
    }
    STRIDER_RETURN_IF_ERROR(
        conv->Run(args.context, {as_image(args.in[0], input.shape), params[0]},
                  {to, epilogue.requantization.value_or(QParams{})}, post));
    return clamp.second_pass ? ClampInPlace(args) : absl::OkStatus();
  };
  return Kernel{run, std::move(name), /*follows_backend=*/true};
}

absl::Status RunInt8Resize(const nn::Resize& resize, const KernelArgs& args) {
  const Step& step = args.step;
  STRIDER_RETURN_IF_ERROR(
      int8::Resize(args.context, resize, {args.in[0], step.input_params[0]},
                   {args.out[0], *step.epilogue.requantization}));
  return ClampNarrows(step) ? ClampInPlace(args) : absl::OkStatus();
}

absl::Status Run(op::Requantize /*op*/, const KernelArgs& args) {
  const Step& step = args.step;
  return int8::Requantize(args.context, {args.in[0], step.input_params[0]},
                          {args.out[0], *step.epilogue.requantization},
                          step.clamp());
}

// The output has the layout of one input, so at most the other is moved.
absl::Status Run(op::Int8Add /*op*/, const KernelArgs& args) {
  const Step& step = args.step;
  const TensorView& sum = args.out[0];
  STRIDER_ASSIGN_OR_RETURN(const ConstTensorView a,
                           LaidOutAs(args.context, args.in[0], sum));
  STRIDER_ASSIGN_OR_RETURN(const ConstTensorView b,
                           LaidOutAs(args.context, args.in[1], sum));
  return int8::Add(args.context, {a, step.input_params[0]},
                   {b, step.input_params[1]},
                   {sum, *step.epilogue.requantization}, step.clamp());
}

absl::Status Run(op::Int8Mul /*op*/, const KernelArgs& args) {
  const Step& step = args.step;
  const TensorView& product = args.out[0];
  const QuantizedOutput output = {product, *step.epilogue.requantization};
  const int i = args.in[0].shape() == product.shape() ? 0 : 1;
  QuantizedInput a = {args.in[i], step.input_params[i]};
  QuantizedInput b = {args.in[1 - i], step.input_params[1 - i]};
  STRIDER_ASSIGN_OR_RETURN(a.values,
                           LaidOutAs(args.context, a.values, product));
  if (b.values.shape() == product.shape()) {
    STRIDER_ASSIGN_OR_RETURN(b.values,
                             LaidOutAs(args.context, b.values, product));
  }
  return int8::Multiply(args.context, a, b, output, step.clamp());
}

// Its entries are what the float kernels give.
absl::StatusOr<Kernel> LowerInt8Table(const Step& step, DType input,
                                      const Context& context) {
  STRIDER_ASSIGN_OR_RETURN(
      Context own, Context::Create({.threads = 1, .isa = context.isa()}));
  int8::Table table;
  std::iota(table.begin(), table.end(), 0);
  const Shape shape = {std::ssize(table)};
  float reals[std::size(table)];
  const TensorView values(reals, shape);
  STRIDER_RETURN_IF_ERROR(
      Dequantize(own, ConstTensorView(table.data(), input, shape),
                 Quantization::PerTensor(step.input_params[0]), values));
  for (const nn::UnaryFunction& function :
       {step.As<op::Int8Table>()->function,
        {nn::UnaryOp::kClip, step.clamp().min, step.clamp().max}}) {
    STRIDER_RETURN_IF_ERROR(nn::Unary(own, function, values, values));
  }
  STRIDER_RETURN_IF_ERROR(QuantizeLinear(
      own, values, TensorView(table.data(), step.output_types[0].dtype, shape),
      Quantization::PerTensor(*step.epilogue.requantization)));
  return Kernel{[table](const KernelArgs& args) {
    return int8::LookUp(args.context, table, args.in[0], args.out[0]);
  }};
}

absl::Status Run(const op::Int8Average& op, const KernelArgs& args) {
  const Step& step = args.step;
  Shape pooled = args.out[0].shape();
  if (pooled.rank() == 2) pooled = {pooled[0], pooled[1], 1, 1};
  STRIDER_RETURN_IF_ERROR(int8::AveragePool(
      args.context, op.window, {args.in[0], step.input_params[0]},
      {Reshaped(args.out[0], pooled, args.out[0].layout()),
       *step.epilogue.requantization}));
  return ClampNarrows(step) ? ClampInPlace(args) : absl::OkStatus();
}

}  // namespace strider::model
