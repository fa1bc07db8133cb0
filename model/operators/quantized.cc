// The operators of quantized models.

#include <cmath>
#include <optional>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/table.h"
#include "strider/model/operators/window.h"
#include "strider/model/program/traits.h"
#include "strider/model/program/weights.h"

namespace strider::model {
namespace {

// Scales are loaded even to count a model, and a file can compute any number.
constexpr int64_t kMaxScales = 1 << 20;

absl::Status CheckBytes(DType dtype) {
  if (IsByte(dtype)) return absl::OkStatus();
  return Unsupported(dtype, " in place of 8-bit integers");
}

int32_t IntegerAt(const Tensor& tensor, int64_t i) {
  if (tensor.dtype() == DType::kUInt8) return tensor.data<uint8_t>()[i];
  if (tensor.dtype() == DType::kInt8) return tensor.data<int8_t>()[i];
  return tensor.data<int32_t>()[i];
}

// The scales in input `first` and the zero points in the next, for a tensor of
// `type`. Without an `axis` there must be one of each.
absl::StatusOr<Quantization> ReadScales(Call& call, int first,
                                        const TensorType& type,
                                        std::optional<int64_t> axis = {}) {
  if (!call.Has(first)) return Invalid("input ", first, " is missing");
  if (!call.constant(first) || !call.IsFixed(first + 1)) {
    return Unsupported("scales that are not known before the run");
  }
  if (call.type(first).dtype != DType::kFloat32) {
    return Invalid("a scale is ", call.type(first).dtype,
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
      return Invalid("the scales are ", call.shape(first),
                     " but must match axis ", *axis, " of ", type.shape);
    }
  }
  STRIDER_ASSIGN_OR_RETURN(const Tensor scales, call.Take(first)->Load());
  for (const float scale : scales.elements<float>()) {
    if (!(scale > 0) || std::isinf(scale)) return Unsupported("scale ", scale);
    quantization.params.push_back({scale});
  }
  if (!call.Has(first + 1)) return quantization;
  const TensorType& given = call.type(first + 1);
  const bool shared = given.shape.num_elements() == 1;
  if (given.dtype != type.dtype ||
      (!shared && given.shape.num_elements() != count)) {
    return Invalid("the zero points are ", given.dtype, " ", given.shape,
                   " but must be ", count, " of ", type.dtype);
  }
  STRIDER_ASSIGN_OR_RETURN(const Tensor zero_points,
                           call.Take(first + 1)->Load());
  for (int64_t i = 0; i < count; ++i) {
    quantization.params[i].zero_point = IntegerAt(zero_points, shared ? 0 : i);
  }
  return quantization;
}

// Of 8-bit activations.
absl::StatusOr<QParams> ReadParams(Call& call, int first, DType dtype) {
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

// Of a node of either operator.
absl::StatusOr<Quantization> ReadQuantization(Call& call) {
  if (call.Int("block_size", 0) != 0) return Unsupported("blocks");
  STRIDER_ASSIGN_OR_RETURN(const DType dtype, IntegerType(call));
  return ReadScales(call, 1, {dtype, call.shape(0)}, call.Int("axis", 1));
}

absl::StatusOr<Step> BindQuantize(Call& call) {
  call.Ignore("saturate");  // It concerns 8-bit floats.
  STRIDER_ASSIGN_OR_RETURN(const DType dtype, IntegerType(call));
  STRIDER_RETURN_IF_ERROR(CheckBytes(dtype));
  STRIDER_ASSIGN_OR_RETURN(const Quantization quantization,
                           ReadQuantization(call));
  return Step{op::Quantize{quantization},
              {{dtype, call.shape(0)}},
              {.flops = 2 * call.shape(0).num_elements()}};
}

absl::StatusOr<Step> BindDequantize(Call& call) {
  const DType dtype = call.type(0).dtype;
  if (dtype != DType::kInt32) STRIDER_RETURN_IF_ERROR(CheckBytes(dtype));
  STRIDER_ASSIGN_OR_RETURN(const Quantization quantization,
                           ReadQuantization(call));
  return Step{op::Dequantize{quantization},
              {{DType::kFloat32, call.shape(0)}},
              {.flops = 2 * call.shape(0).num_elements()}};
}

// The QLinear products all begin with the input and the weights, each followed
// by its scale and zero point.
constexpr int kWeights = 3;

struct QLinearInputs {
  int output_scale;
  int bias;
};

// `integers` count in steps of the product of the input's and the weights'
// scales.
ConstantPtr FloatBias(const ConstantPtr& integers, const QParams& input,
                      const Quantization& weights) {
  Quantization steps = {.axis = 0};
  for (const QParams& weight : weights.params) {
    steps.params.push_back({input.scale * weight.scale});
  }
  const Shape row = {integers->type.shape.num_elements()};
  return MakeConstant(
      {{DType::kFloat32, row}, [=](const TensorView& to) -> absl::Status {
         STRIDER_ASSIGN_OR_RETURN(const Tensor loaded, integers->Load());
         DequantizeInt32({loaded.data<int32_t>(), row}, steps, to);
         return absl::OkStatus();
       }});
}

// Completes a float product, of which `weights` is a part, to an int8 one.
absl::Status ReadQLinear(Call& call, const QLinearInputs& at, Step& step,
                         Weights& weights) {
  if (!call.constant(kWeights) || !call.IsFixed(at.bias)) {
    return Unsupported("weights that are not known before the run");
  }
  STRIDER_RETURN_IF_ERROR(CheckBytes(call.type(kWeights).dtype));
  STRIDER_ASSIGN_OR_RETURN(const QParams input,
                           ReadParams(call, 1, call.type(0).dtype));
  step.input_params = {input};
  weights.values = call.Take(kWeights);
  STRIDER_ASSIGN_OR_RETURN(weights.quantization,
                           ReadScales(call, kWeights + 1, call.type(kWeights),
                                      weights.channel_axis));
  const int zero_point = at.output_scale + 1;
  if (call.Has(at.output_scale)) {
    DType& dtype = step.output_types[0].dtype;
    dtype = call.type(call.Has(zero_point) ? zero_point : 0).dtype;
    STRIDER_ASSIGN_OR_RETURN(step.epilogue.requantization,
                             ReadParams(call, at.output_scale, dtype));
  }
  call.Take(zero_point);  // Without a scale, it means nothing.
  if (const ConstantPtr bias = call.Take(at.bias)) {
    if (bias->type.dtype != DType::kInt32) {
      return Invalid("bias is ", bias->type.dtype, " but must be int32");
    }
    step.epilogue.bias = FloatBias(bias, input, weights.quantization);
  }
  return absl::OkStatus();
}

absl::StatusOr<Step> BindQLinearConv(Call& call) {
  constexpr QLinearInputs kAt = {.output_scale = 6, .bias = 8};
  STRIDER_ASSIGN_OR_RETURN(Step step, ReadConv(call, kWeights, kAt.bias));
  STRIDER_RETURN_IF_ERROR(
      ReadQLinear(call, kAt, step, std::get<op::Conv>(step.op).weights));
  return step;
}

absl::StatusOr<Step> BindQLinearMatrices(Call& call, const QLinearInputs& at,
                                         bool row_for_each_feature) {
  const Shape& input = call.shape(0);
  const Shape& weights = call.shape(kWeights);
  if (input.rank() != 2 || weights.rank() != 2) {
    return Unsupported("inputs that are not matrices");
  }
  const int channel_axis = row_for_each_feature ? 0 : 1;
  if (input[1] != weights[1 - channel_axis]) {
    return Invalid("cannot multiply ", input, " by weights ", weights);
  }
  const Shape output = {input[0], weights[channel_axis]};
  STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
  if (call.Has(at.bias) && !IsRowOf(output[1], call.shape(at.bias))) {
    return Unsupported("a bias that is not a row");
  }
  Step step = {
      op::Linear{{.channel_axis = channel_axis}},
      {{DType::kFloat32, output}},
      DotProductsCost(output.num_elements(), input[1], call.Has(at.bias))};
  STRIDER_RETURN_IF_ERROR(ReadQLinear(call, at, step, *WeightsOf(step)));
  return step;
}

absl::StatusOr<Step> BindQLinearMatMul(Call& call) {
  return BindQLinearMatrices(call, {.output_scale = 6, .bias = kAny}, false);
}

absl::StatusOr<Step> BindQGemm(Call& call) {
  if (call.Float("alpha", 1) != 1 || call.Int("transA", 0) != 0) {
    return Unsupported("alpha or transA");
  }
  return BindQLinearMatrices(call, {.output_scale = 7, .bias = 6},
                             call.Int("transB", 0) != 0);
}

absl::StatusOr<Step> BindQLinearAdd(Call& call) {
  constexpr int kSecond = 3;
  const TensorType& type = call.type(0);
  if (call.type(kSecond) != type) return Unsupported("broadcasting");
  STRIDER_ASSIGN_OR_RETURN(const QParams a, ReadParams(call, 1, type.dtype));
  STRIDER_ASSIGN_OR_RETURN(const QParams b, ReadParams(call, 4, type.dtype));
  STRIDER_ASSIGN_OR_RETURN(const QParams sum, ReadParams(call, 6, type.dtype));
  return Step{op::Int8Add{},
              {type},
              {.flops = type.shape.num_elements()},
              {a, b},
              {.requantization = sum}};
}

absl::StatusOr<Step> BindQLinearGlobalAveragePool(Call& call) {
  const auto& [dtype, shape] = call.type(0);
  const std::optional<nn::PoolOptions> window =
      Int8AverageWindow({op::Mean{{2, 3}}}, shape);
  if (!window || call.Int("channels_last", 0) != 0) {
    return Unsupported("an input that is not NCHW");
  }
  STRIDER_ASSIGN_OR_RETURN(const QParams input, ReadParams(call, 1, dtype));
  STRIDER_ASSIGN_OR_RETURN(const QParams mean, ReadParams(call, 3, dtype));
  return Step{op::Int8Average{*window},
              {{dtype, {shape[0], shape[1], 1, 1}}},
              {.flops = shape.num_elements()},
              {input},
              {.requantization = mean}};
}

constexpr int kFirst[] = {0};
constexpr int kOfConv[] = {kWeights, 8};
constexpr int kOfGemm[] = {kWeights, 6};
constexpr int kOfMatMul[] = {kWeights};

// Name, bind function, fewest and most inputs, float and learnable inputs, and
// quantized weights.
constexpr Operator kOperators[] = {
    {kDequantize, BindDequantize, 2, 3, 0, kAny, kFirst},
    {kQuantize, BindQuantize, 2, 3, 1, kAny, kFirst},
    {"QLinearConv", BindQLinearConv, 8, 9, 0, kAny, kOfConv},
    {"QLinearMatMul", BindQLinearMatMul, 8, 8, 0, kAny, kOfMatMul},
    // What ONNX Runtime's quantizer puts between those.
    {"com.microsoft.QGemm", BindQGemm, 6, 9, 0, kAny, kOfGemm},
    {"com.microsoft.QLinearAdd", BindQLinearAdd, 7, 8, 0, 0},
    {"com.microsoft.QLinearGlobalAveragePool", BindQLinearGlobalAveragePool, 5,
     5, 0, 0},
};

}  // namespace

absl::Span<const Operator> QuantizedOperators() { return kOperators; }

}  // namespace strider::model
