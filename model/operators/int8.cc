#include "strider/model/operators/int8.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/core/transpose.h"
#include "strider/model/operators/conv_node.h"
#include "strider/model/operators/fused.h"
#include "strider/model/operators/window.h"
#include "strider/ops/nn/movement.h"
#include "strider/quant/nn/nn.h"
#include "strider/quant/quantized_conv2d.h"

namespace strider::model {
namespace {

int32_t LeastOf(DType dtype) { return dtype == DType::kInt8 ? -128 : 0; }

// `input` in the layout of `output`, where it is put if it has to be moved.
absl::StatusOr<ConstTensorView> ArrangedLike(Context& context,
                                             const ConstTensorView& input,
                                             const TensorView& output) {
  if (input.layout() == output.layout() || LayoutsAgree(output.shape())) {
    return Reshaped(input, input.shape(), output.layout());
  }
  TensorView copy(output.raw_data(), input.dtype(), output.shape(),
                  output.layout());
  STRIDER_RETURN_IF_ERROR(nn::Copy(context, input, copy));
  return copy;
}

// For the kernels that have no clamp of their own.
absl::Status ClampInPlace(Context& context, const TensorView& values,
                          const Int8Output& output) {
  if (!Narrows(output)) return absl::OkStatus();
  return int8::Requantize(context, {values, output.params},
                          {values, output.params}, output.clamp);
}

// As the kernels want them: int8, with the output channels first.
struct Weights {
  Tensor values;
  Quantization quantization;
  std::optional<Tensor> bias;

  std::optional<ConstTensorView> BiasRow() const {
    if (!bias) return std::nullopt;
    return Reshaped(bias->view(), {bias->shape().num_elements()});
  }
};

absl::StatusOr<Weights> LoadWeights(const Int8Product& product,
                                    absl::Span<const Operand> operands) {
  STRIDER_ASSIGN_OR_RETURN(const Tensor stored, operands[1].constant->Load());
  const Shape& shape = stored.shape();
  const bool transposed = product.channel_axis == 1;
  STRIDER_ASSIGN_OR_RETURN(
      Tensor values,
      Tensor::Allocate(DType::kInt8,
                       transposed ? Shape{shape[1], shape[0]} : shape));
  const auto* from = static_cast<const int8_t*>(stored.view().raw_data());
  if (transposed) {
    Transpose(1, shape[0], shape[1], from, shape[1], values.data<int8_t>(),
              shape[0]);
  } else {
    std::copy_n(from, shape.num_elements(), values.data<int8_t>());
  }
  Weights weights = {std::move(values), product.weights};
  if (weights.quantization.axis) weights.quantization.axis = 0;
  if (stored.dtype() == DType::kUInt8) {
    for (int8_t& value : weights.values.elements<int8_t>()) value ^= -128;
    for (QParams& params : weights.quantization.params) {
      params.zero_point -= 128;
    }
  }
  if (operands.size() > kBiasInput && operands[kBiasInput].constant) {
    STRIDER_ASSIGN_OR_RETURN(weights.bias,
                             operands[kBiasInput].constant->Load());
  }
  return weights;
}

absl::StatusOr<Kernel> PackLinear(const Int8Product& product,
                                  const Weights& weights) {
  STRIDER_ASSIGN_OR_RETURN(
      int8::Linear created,
      int8::Linear::Create(weights.values, weights.quantization,
                           weights.BiasRow()));
  const auto linear = std::make_shared<const int8::Linear>(std::move(created));
  const int64_t features = weights.values.shape()[0];
  return Kernel{[=, input = product.input](const KernelArgs& args) {
                  const Shape matrix = {args.in[0].shape()[0], features};
                  return linear->Run(args.context, {args.in[0], input},
                                     Reshaped(args.out[0], matrix));
                },
                "linear_i8"};
}

// The kernel can depend on the values, so this names the one for any values.
absl::StatusOr<std::string> KernelName(const Context& context,
                                       const QuantizedConv2d& conv,
                                       const TensorType& type,
                                       const QParams& params) {
  STRIDER_ASSIGN_OR_RETURN(
      Tensor largest,
      Tensor::Allocate(type.dtype, type.shape, Layout::kChannelsLast));
  std::fill_n(static_cast<uint8_t*>(largest.view().raw_data()), type.bytes(),
              LeastOf(type.dtype) + 255);
  return conv.KernelName(context, {largest, params});
}

absl::StatusOr<Kernel> PackProduct(const Int8Product& product,
                                   const Context& context,
                                   absl::Span<const Operand> operands) {
  STRIDER_ASSIGN_OR_RETURN(const Weights weights,
                           LoadWeights(product, operands));
  if (!IsByte(product.type.dtype)) return PackLinear(product, weights);

  // A matrix is an image of one column, and its product a 1x1 convolution.
  TensorType input = *operands[0].type;
  Shape filter = weights.values.shape();
  Shape result = product.type.shape;
  if (!product.conv) {
    filter = {filter[0], filter[1], 1, 1};
    result = {1, filter[0], input.shape[0], 1};
    input.shape = {1, filter[1], input.shape[0], 1};
  }
  STRIDER_ASSIGN_OR_RETURN(
      const QuantizedConv2d conv,
      QuantizedConv2d::Create(product.conv.value_or(ConvOptions{}),
                              Reshaped(weights.values.view(), filter),
                              weights.quantization, weights.BiasRow()));
  STRIDER_RETURN_IF_ERROR(conv.Prepare(context, input.shape));
  STRIDER_ASSIGN_OR_RETURN(std::string name,
                           KernelName(context, conv, input, product.input));

  Int8Output output = {product.type, product.output, product.clamp};
  const int32_t low =
      int8::Nearest(output.clamp.min, output.type.dtype, output.params);
  const bool relu = low == output.params.zero_point;
  if (relu) output.clamp.min = Activation{}.min;
  const auto run =
      [=, is_conv = product.conv.has_value(), params = product.input,
       residual = product.residual](const KernelArgs& args) -> absl::Status {
    const TensorView to = Reshaped(args.out[0], result, Layout::kChannelsLast);
    const ConstTensorView from =
        is_conv ? args.in[0]
                : Reshaped(args.in[0], input.shape, Layout::kChannelsLast);
    QuantizedPostOps post = {.relu = relu};
    if (residual) {
      STRIDER_ASSIGN_OR_RETURN(
          const ConstTensorView term,
          ArrangedLike(args.context, args.in[kResidualInput], to));
      post.residual = {term, *residual};
    }
    STRIDER_RETURN_IF_ERROR(
        conv.Run(args.context, {from, params}, {to, output.params}, post));
    return ClampInPlace(args.context, to, output);
  };
  return Kernel{run, std::move(name)};
}

}  // namespace

std::optional<Activation> ClampOf(const Binding& binding) {
  if (!binding.unary) return std::nullopt;
  const auto [op, min, max] = *binding.unary;
  if (op == nn::UnaryOp::kRelu) return Activation::Relu();
  if (op == nn::UnaryOp::kClip && min <= max) return Activation{min, max};
  return std::nullopt;
}

int MovedInputs(std::string_view op, int inputs) {
  if (op == "Concat") return inputs;
  constexpr std::string_view kMovers[] = {"Dropout", "Flatten",   "Identity",
                                          "MaxPool", "Reshape",   "Slice",
                                          "Squeeze", "Transpose", "Unsqueeze"};
  return static_cast<int>(std::ranges::count(kMovers, op));
}

std::optional<nn::PoolOptions> AveragedWindow(std::string_view op, Call& call) {
  if (!call.Has(0) || call.shape(0).rank() != 4) return std::nullopt;
  nn::PoolOptions window = {.kernel = {call.shape(0)[2], call.shape(0)[3]}};
  if (op == "AveragePool") {
    const absl::StatusOr<nn::PoolOptions> options = ReadPoolOptions(call);
    if (!options.ok()) return std::nullopt;
    window = *options;
  } else if (op == "ReduceMean") {
    Integers axes = call.List("axes", 1).value_or(Integers{});
    for (int64_t& axis : axes) axis += axis < 0 ? 4 : 0;
    if (axes != Integers{2, 3} && axes != Integers{3, 2}) return std::nullopt;
  } else if (op != "GlobalAveragePool") {
    return std::nullopt;
  }
  const int64_t taps = window.kernel.height * window.kernel.width;
  if (taps < 1 || taps > int8::kMaxAveraged) return std::nullopt;
  return window;
}

std::optional<Int8Product> ProductOf(std::string_view op, Call& call) {
  if ((op != "Conv" && op != "Gemm" && op != "MatMul") || !call.constant(1) ||
      !call.IsFixed(kBiasInput) || call.shape(1).num_elements() == 0) {
    return std::nullopt;
  }
  const Shape& weights = call.shape(1);
  Int8Product product;
  if (op == "Conv") {
    const absl::StatusOr<ConvNode> node = ReadConvNode(call, 1, kBiasInput);
    if (!node.ok()) return std::nullopt;
    product.conv = node->options;
  } else if (weights.rank() != 2 || call.Int("transA", 0) != 0 ||
             call.Float("alpha", 1) != 1 || call.Float("beta", 1) != 1) {
    return std::nullopt;
  } else if (call.Int("transB", 0) == 0) {
    product.channel_axis = 1;
  }
  const int64_t channels = weights[product.channel_axis];
  if (weights.num_elements() / channels > int8::Linear::kMaxDepth ||
      (call.Has(kBiasInput) && !IsRowOf(channels, call.shape(kBiasInput)))) {
    return std::nullopt;
  }
  return product;
}

Binding Int8ProductBinding(const Int8Product& product) {
  Binding binding = {
      .outputs = {product.type},
      .follows_backend = IsByte(product.type.dtype),
      .prepare = std::bind_front(PackProduct, product),
      .first_packed_input = 1,
      .layout = product.conv ? Layout::kChannelsLast : Layout::kContiguous};
  if (product.residual) binding.in_place = {kResidualInput};
  return binding;
}

Binding Int8AddBinding(const QParams& a, const QParams& b, int second,
                       const Int8Output& output) {
  // The output has the layout of one input, so at most the other is moved.
  return {.outputs = {output.type},
          .run = [=](const KernelArgs& args) -> absl::Status {
            const TensorView& sum = args.out[0];
            STRIDER_ASSIGN_OR_RETURN(
                const ConstTensorView x,
                ArrangedLike(args.context, args.in[0], sum));
            STRIDER_ASSIGN_OR_RETURN(
                const ConstTensorView y,
                ArrangedLike(args.context, args.in[second], sum));
            return int8::Add(args.context, {x, a}, {y, b}, {sum, output.params},
                             output.clamp);
          }};
}

Binding Int8AverageBinding(const nn::PoolOptions& window, const QParams& input,
                           const Int8Output& output) {
  Shape pooled = output.type.shape;
  if (pooled.rank() == 2) pooled = {pooled[0], pooled[1], 1, 1};
  return {
      .outputs = {output.type},
      .run = [=](const KernelArgs& args) -> absl::Status {
        const TensorView to =
            Reshaped(args.out[0], pooled, args.out[0].layout());
        STRIDER_RETURN_IF_ERROR(int8::AveragePool(
            args.context, window, {args.in[0], input}, {to, output.params}));
        return ClampInPlace(args.context, to, output);
      }};
}

Binding RequantizeBinding(const QParams& input, const Int8Output& output) {
  return {.outputs = {output.type},
          .run =
              [=](const KernelArgs& args) {
                return int8::Requantize(args.context, {args.in[0], input},
                                        {args.out[0], output.params},
                                        output.clamp);
              },
          .in_place = {0}};
}

bool Narrows(const Int8Output& output) {
  const DType dtype = output.type.dtype;
  return int8::Nearest(output.clamp.max, dtype, output.params) -
             int8::Nearest(output.clamp.min, dtype, output.params) <
         255;
}

}  // namespace strider::model
