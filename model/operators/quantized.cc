// The operators of quantized models.

#include "strider/model/operators/quantized.h"

#include <cmath>
#include <optional>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/conv_node.h"
#include "strider/model/operators/int8.h"
#include "strider/model/operators/integer.h"
#include "strider/model/operators/table.h"
#include "strider/quant/quantize.h"

namespace strider::model {
namespace {

// Scales are loaded even to count a model, and a file can compute any number.
constexpr int64_t kMaxScales = 1 << 20;

absl::Status CheckBytes(DType dtype) {
  if (IsByte(dtype)) return absl::OkStatus();
  return Unsupported(DTypeName(dtype), " in place of 8-bit integers");
}

int32_t IntegerAt(const Tensor& tensor, int64_t i) {
  if (tensor.dtype() == DType::kUInt8) return tensor.data<uint8_t>()[i];
  if (tensor.dtype() == DType::kInt8) return tensor.data<int8_t>()[i];
  return tensor.data<int32_t>()[i];
}

// The scales in input `first` and the zero points in the next, for a tensor of
// `type`. Without an `axis` there must be one of each.
absl::StatusOr<Quantization> ReadScales(const Call& call, int first,
                                        const TensorType& type,
                                        std::optional<int64_t> axis = {}) {
  if (!call.Has(first)) return Invalid("input ", first, " is missing");
  if (!call.constant(first) || !call.IsFixed(first + 1)) {
    return Unsupported("scales that are not known before the run");
  }
  if (call.type(first).dtype != DType::kFloat32) {
    return Invalid("a scale is ", DTypeName(call.type(first).dtype),
                   " but must be float32");
  }
  Quantization quantization;
  const int64_t count = call.shape(first).num_elements();
  if (count > kMaxScales) {
    return Unsupported(count, " scales, above the limit of ", kMaxScales);
  }
  if (count != 1) {
    if (!axis) return Unsupported("activations with several scales");
    STRIDER_ASSIGN_OR_RETURN(quantization.axis,
                             AxisIn(type.shape.rank(), *axis));
    if (call.shape(first) != Shape{type.shape[*quantization.axis]}) {
      return Invalid("the scales are ", call.shape(first).ToString(),
                     " but must match axis ", *axis, " of ",
                     type.shape.ToString());
    }
  }
  STRIDER_ASSIGN_OR_RETURN(const Tensor scales, call.constant(first)->Load());
  for (const float scale : scales.elements<float>()) {
    if (!(scale > 0) || std::isinf(scale)) return Unsupported("scale ", scale);
    quantization.params.push_back({scale});
  }
  if (!call.Has(first + 1)) return quantization;
  const TensorType& given = call.type(first + 1);
  const bool shared = given.shape.num_elements() == 1;
  if (given.dtype != type.dtype ||
      (!shared && given.shape.num_elements() != count)) {
    return Invalid("the zero points are ", DTypeName(given.dtype), " ",
                   given.shape.ToString(), " but must be ", count, " of ",
                   DTypeName(type.dtype));
  }
  STRIDER_ASSIGN_OR_RETURN(const Tensor zero_points,
                           call.constant(first + 1)->Load());
  for (int64_t i = 0; i < count; ++i) {
    quantization.params[i].zero_point = IntegerAt(zero_points, shared ? 0 : i);
  }
  return quantization;
}

// Of 8-bit activations.
absl::StatusOr<QParams> ReadParams(const Call& call, int first, DType dtype) {
  STRIDER_RETURN_IF_ERROR(CheckBytes(dtype));
  STRIDER_ASSIGN_OR_RETURN(const Quantization quantization,
                           ReadScales(call, first, {dtype}));
  return quantization.params[0];
}

// The integer side of a QuantizeLinear or DequantizeLinear node.
absl::StatusOr<DType> IntegerType(Call& call) {
  if (call.type(0).dtype != DType::kFloat32) return call.type(0).dtype;
  const int64_t code = call.Int("output_dtype", OnnxCode(DType::kUInt8));
  if (call.Has(2)) return call.type(2).dtype;
  if (code == 0 || code == OnnxCode(DType::kUInt8)) return DType::kUInt8;
  if (code == OnnxCode(DType::kInt8)) return DType::kInt8;
  return Unsupported("to element type ", code);
}

absl::StatusOr<Binding> BindQuantize(Call& call) {
  call.Ignore("saturate");  // It concerns 8-bit floats.
  STRIDER_ASSIGN_OR_RETURN(const DType dtype, IntegerType(call));
  STRIDER_RETURN_IF_ERROR(CheckBytes(dtype));
  STRIDER_ASSIGN_OR_RETURN(const Quantization quantization,
                           ReadQuantization(call));
  return Binding{.outputs = {{dtype, call.shape(0)}},
                 .cost = {.flops = 2 * call.shape(0).num_elements()},
                 .learnable = std::vector<int>{0},
                 .run =
                     [quantization](const KernelArgs& args) {
                       return QuantizeLinear(args.context, args.in[0],
                                             args.out[0], quantization);
                     },
                 .first_packed_input = 1};
}

// For biases, so a plain loop will do.
void DequantizeWords(const ConstTensorView& input,
                     const Quantization& quantization,
                     const TensorView& output) {
  const Shape& shape = input.shape();
  const int64_t run =
      quantization.axis ? shape.Stride(*quantization.axis, input.layout()) : 1;
  for (int64_t i = 0; i < shape.num_elements(); ++i) {
    const auto [scale, zero_point] =
        quantization.params[i / run % quantization.params.size()];
    const int64_t steps = int64_t{input.data<int32_t>()[i]} - zero_point;
    output.data<float>()[i] = static_cast<float>(steps) * scale;
  }
}

absl::StatusOr<Binding> BindDequantize(Call& call) {
  const bool words = call.type(0).dtype == DType::kInt32;
  if (!words) STRIDER_RETURN_IF_ERROR(CheckBytes(call.type(0).dtype));
  STRIDER_ASSIGN_OR_RETURN(const Quantization quantization,
                           ReadQuantization(call));
  return Binding{.outputs = {{DType::kFloat32, call.shape(0)}},
                 .cost = {.flops = 2 * call.shape(0).num_elements()},
                 .learnable = std::vector<int>{0},
                 .run =
                     [=](const KernelArgs& args) {
                       if (!words) {
                         return Dequantize(args.context, args.in[0],
                                           quantization, args.out[0]);
                       }
                       DequantizeWords(args.in[0], quantization, args.out[0]);
                       return absl::OkStatus();
                     },
                 .first_packed_input = 1};
}

// The QLinear products all begin with the input and the weights, each followed
// by its scale and zero point.
constexpr int kWeights = 3;

struct QLinearInputs {
  int output_scale;
  int bias;
  int channel_axis = 0;  // Of the weights.
};

// `words` count in steps of the product of the input's and the weights' scales.
ConstantPtr FloatBias(const ConstantPtr& words, const Int8Product& product) {
  Quantization steps = {.axis = 0};
  for (const QParams& weight : product.weights.params) {
    steps.params.push_back({product.input.scale * weight.scale});
  }
  const Shape row = {words->type.shape.num_elements()};
  return MakeConstant(
      {{DType::kFloat32, row}, [=](const TensorView& to) -> absl::Status {
         STRIDER_ASSIGN_OR_RETURN(const Tensor loaded, words->Load());
         DequantizeWords(Reshaped(loaded.view(), row), steps, to);
         return absl::OkStatus();
       }});
}

absl::StatusOr<Binding> BindQLinear(const Call& call, const QLinearInputs& at,
                                    Int8Product product, const Cost& cost) {
  if (!call.constant(kWeights) || !call.IsFixed(at.bias)) {
    return Unsupported("weights that are not known before the run");
  }
  STRIDER_RETURN_IF_ERROR(CheckBytes(call.type(kWeights).dtype));
  STRIDER_ASSIGN_OR_RETURN(product.input,
                           ReadParams(call, 1, call.type(0).dtype));
  STRIDER_ASSIGN_OR_RETURN(
      product.weights,
      ReadScales(call, kWeights + 1, call.type(kWeights), at.channel_axis));
  if (call.Has(at.output_scale)) {
    const int zero_point = at.output_scale + 1;
    product.type.dtype = call.type(call.Has(zero_point) ? zero_point : 0).dtype;
    STRIDER_ASSIGN_OR_RETURN(
        product.output, ReadParams(call, at.output_scale, product.type.dtype));
  }
  std::vector<int> learnable = {kWeights};
  ConstantPtr bias;
  if (call.Has(at.bias)) {
    if (call.type(at.bias).dtype != DType::kInt32) {
      return Invalid("bias is ", DTypeName(call.type(at.bias).dtype),
                     " but must be int32");
    }
    learnable.push_back(at.bias);
    bias = FloatBias(call.constant(at.bias), product);
  }
  Binding binding = Int8ProductBinding(product);
  binding.cost = cost;
  binding.learnable = std::move(learnable);
  binding.prepare = [bias, prepare = binding.prepare](
                        const Context& context, absl::Span<const Operand> in) {
    return prepare(context,
                   {in[0], in[kWeights], {bias ? &bias->type : nullptr, bias}});
  };
  return binding;
}

absl::StatusOr<Binding> BindQLinearConv(Call& call) {
  constexpr QLinearInputs kAt = {.output_scale = 6, .bias = 8};
  STRIDER_ASSIGN_OR_RETURN(const ConvNode node,
                           ReadConvNode(call, kWeights, kAt.bias));
  return BindQLinear(call, kAt,
                     {.conv = node.options, .type = {.shape = node.output}},
                     node.cost);
}

absl::StatusOr<Binding> BindQLinearMatrices(const Call& call, QLinearInputs at,
                                            bool row_for_each_feature) {
  const Shape& input = call.shape(0);
  const Shape& weights = call.shape(kWeights);
  if (input.rank() != 2 || weights.rank() != 2) {
    return Unsupported("inputs that are not matrices");
  }
  at.channel_axis = row_for_each_feature ? 0 : 1;
  if (input[1] != weights[1 - at.channel_axis]) {
    return Invalid("cannot multiply ", input.ToString(), " by weights ",
                   weights.ToString());
  }
  const Shape output = {input[0], weights[at.channel_axis]};
  STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
  if (call.Has(at.bias) && !IsRowOf(output[1], call.shape(at.bias))) {
    return Unsupported("a bias that is not a row");
  }
  return BindQLinear(
      call, at, {.channel_axis = at.channel_axis, .type = {.shape = output}},
      Cost::OfDotProducts(output.num_elements(), input[1], call.Has(at.bias)));
}

absl::StatusOr<Binding> BindQLinearMatMul(Call& call) {
  return BindQLinearMatrices(call, {.output_scale = 6, .bias = kAny}, false);
}

absl::StatusOr<Binding> BindQGemm(Call& call) {
  if (call.Float("alpha", 1) != 1 || call.Int("transA", 0) != 0) {
    return Unsupported("alpha or transA");
  }
  return BindQLinearMatrices(call, {.output_scale = 7, .bias = 6},
                             call.Int("transB", 0) != 0);
}

absl::StatusOr<Binding> BindQLinearAdd(Call& call) {
  constexpr int kSecond = 3;
  const TensorType& type = call.type(0);
  if (call.type(kSecond) != type) return Unsupported("broadcasting");
  STRIDER_ASSIGN_OR_RETURN(const QParams a, ReadParams(call, 1, type.dtype));
  STRIDER_ASSIGN_OR_RETURN(const QParams b, ReadParams(call, 4, type.dtype));
  STRIDER_ASSIGN_OR_RETURN(const QParams sum, ReadParams(call, 6, type.dtype));
  Binding binding = Int8AddBinding(a, b, kSecond, {type, sum});
  binding.cost.flops = type.shape.num_elements();
  return binding;
}

absl::StatusOr<Binding> BindQLinearGlobalAveragePool(Call& call) {
  const std::optional<nn::PoolOptions> window =
      AveragedWindow("GlobalAveragePool", call);
  if (!window || call.Int("channels_last", 0) != 0) {
    return Unsupported("an input that is not NCHW");
  }
  const auto& [dtype, shape] = call.type(0);
  STRIDER_ASSIGN_OR_RETURN(const QParams input, ReadParams(call, 1, dtype));
  STRIDER_ASSIGN_OR_RETURN(const QParams mean, ReadParams(call, 3, dtype));
  Binding binding = Int8AverageBinding(
      *window, input, {{dtype, {shape[0], shape[1], 1, 1}}, mean});
  binding.cost.flops = shape.num_elements();
  return binding;
}

// Name, bind function, fewest and most inputs, float and learnable inputs.
constexpr Operator kOperators[] = {
    {kDequantize, BindDequantize, 2, 3, 0},
    {kQuantize, BindQuantize, 2, 3, 1},
    {"QLinearConv", BindQLinearConv, 8, 9, 0},
    {"QLinearMatMul", BindQLinearMatMul, 8, 8, 0},
    // What ONNX Runtime's quantizer puts between those.
    {"com.microsoft.QGemm", BindQGemm, 6, 9, 0},
    {"com.microsoft.QLinearAdd", BindQLinearAdd, 7, 8, 0, 0},
    {"com.microsoft.QLinearGlobalAveragePool", BindQLinearGlobalAveragePool, 5,
     5, 0, 0},
};

}  // namespace

absl::StatusOr<Quantization> ReadQuantization(Call& call) {
  if (call.Int("block_size", 0) != 0) return Unsupported("blocks");
  STRIDER_ASSIGN_OR_RETURN(const DType dtype, IntegerType(call));
  return ReadScales(call, 1, {dtype, call.shape(0)}, call.Int("axis", 1));
}

absl::Span<const Operator> QuantizedOperators() { return kOperators; }

}  // namespace strider::model
