// Conversions to and from quantized integers. With constant scales, for a whole
// tensor or along one axis, they have kernels and can be fused. Otherwise they
// are arithmetic on floats.

#include <cmath>
#include <optional>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/model/cpu/elements.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/table.h"
#include "strider/model/program/traits.h"

namespace strider::model {
namespace {

constexpr int kScale = 1;
constexpr int kZeroPoint = 2;

// Scales are loaded even to count a model, and a file can compute any number.
constexpr int64_t kMaxScales = 1 << 20;

// How the scales and the zero points lie over input 0.
struct Spread {
  std::optional<int> axis;
  int64_t block = 0;
  bool by_broadcast = false;  // As those of a QLinearMatMul may.
};

absl::StatusOr<Spread> ReadSpread(Call& call, DType integers) {
  const Shape& input = call.shape(0);
  const Shape& scales = call.shape(kScale);
  const int64_t axis = call.Int("axis", 1);
  Spread spread = {.block = call.Int("block_size", 0)};
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("block_size", spread.block, 0));
  if (call.dtype(kScale) != DType::kFloat32) {
    return Invalid("a scale is ", call.dtype(kScale), " but must be float32");
  }
  const int64_t count = scales.num_elements();
  if (call.Has(kZeroPoint)) {
    const TensorType& given = call.type(kZeroPoint);
    if (given.dtype != integers || (given.shape.num_elements() != 1 &&
                                    given.shape.num_elements() != count)) {
      return Invalid("the zero points are ", given.dtype, " ", given.shape,
                     " but must be ", count, " of ", integers);
    }
  }
  if (count == 1) return Spread{};
  if (spread.block == 0 && scales.rank() > 1) {
    STRIDER_RETURN_IF_ERROR(CheckBroadcasts("the scale", scales, input));
    return Spread{.by_broadcast = true};
  }
  STRIDER_ASSIGN_OR_RETURN(spread.axis, AxisIn(input.rank(), axis));
  Shape wanted = {input[*spread.axis]};
  if (spread.block > 0) {
    wanted = input;
    wanted[*spread.axis] = CeilDiv(input[*spread.axis], spread.block);
  }
  if (scales != wanted) {
    return Invalid("the scales are ", scales, " but must match axis ", axis,
                   " of ", input);
  }
  return spread;
}

// Absent unless the kernels can take the scales.
absl::StatusOr<std::optional<Quantization>> ReadScales(Call& call,
                                                       const Spread& spread) {
  const int64_t count = call.shape(kScale).num_elements();
  if (!call.constant(kScale) || !call.IsFixed(kZeroPoint) || spread.block > 0 ||
      spread.by_broadcast || count > kMaxScales) {
    return std::nullopt;
  }
  Quantization quantization = {.axis = spread.axis};
  STRIDER_ASSIGN_OR_RETURN(const Tensor scales, call.constant(kScale)->Load());
  for (const float scale : scales.elements<float>()) {
    if (!(scale > 0) || std::isinf(scale)) return std::nullopt;
    quantization.params.push_back({scale});
  }
  call.Take(kScale);
  if (!call.Has(kZeroPoint)) return quantization;
  STRIDER_ASSIGN_OR_RETURN(const Tensor zero_points,
                           call.Take(kZeroPoint)->Load());
  const bool shared = zero_points.shape().num_elements() == 1;
  for (int64_t i = 0; i < count; ++i) {
    quantization.params[i].zero_point =
        static_cast<int32_t>(NumberAt(zero_points, shared ? 0 : i));
  }
  return quantization;
}

// The scales or the zero points as floats that broadcast to input 0.
ValueId AsFloats(const Call& call, Expansion& e, const Spread& spread,
                 int input) {
  if (!call.Has(input)) return e.Scalar(0);
  const ValueId values = e.Cast(e.Input(input), DType::kFloat32);
  if (call.shape(input).num_elements() == 1) return e.Reshape(values, {});
  const Shape& shape = call.shape(0);
  if (spread.by_broadcast) return e.Reshape(values, call.shape(kScale));
  if (spread.block > 0) {
    const ValueId blocks =
        e.Op("Div", {e.Iota(shape[*spread.axis]), e.Integer(spread.block)});
    return e.Op("Gather", {e.Reshape(values, call.shape(kScale)), blocks},
                {{"axis", int64_t{*spread.axis}}});
  }
  Integers dims(shape.rank() - *spread.axis, 1);
  dims[0] = shape[*spread.axis];
  return e.Reshape(values, Shape(dims));
}

absl::StatusOr<DType> QuantizedType(Call& call) {
  const int64_t code = call.Int("output_dtype", 0);
  if (call.Has(kZeroPoint)) {
    if (IsByte(call.dtype(kZeroPoint))) return call.dtype(kZeroPoint);
    return Unsupported(call.dtype(kZeroPoint), " in place of 8-bit integers");
  }
  if (code == 0 || code == OnnxCode(DType::kUInt8)) return DType::kUInt8;
  if (code == OnnxCode(DType::kInt8)) return DType::kInt8;
  return Unsupported("to element type ", code);
}

absl::StatusOr<Step> BindQuantize(Call& call) {
  call.Ignore("saturate");  // It concerns 8-bit floats.
  call.Ignore("precision");
  STRIDER_ASSIGN_OR_RETURN(const DType dtype, QuantizedType(call));
  STRIDER_ASSIGN_OR_RETURN(const Spread spread, ReadSpread(call, dtype));
  STRIDER_ASSIGN_OR_RETURN(const auto quantization, ReadScales(call, spread));
  if (quantization) {
    return Step{op::Quantize{*quantization},
                {{dtype, call.shape(0)}},
                {.flops = 2 * call.shape(0).num_elements()}};
  }
  Expansion e(call);
  const int least = dtype == DType::kInt8 ? -128 : 0;
  ValueId x = e.Op("Div", {e.Input(0), AsFloats(call, e, spread, kScale)});
  x = e.Op("Add", {e.Op("Round", {x}), AsFloats(call, e, spread, kZeroPoint)});
  x = e.Op("Clip", {x, e.Scalar(least), e.Scalar(least + 255)});
  return e.Finish({e.Cast(x, dtype)});
}

absl::StatusOr<Step> BindDequantize(Call& call) {
  const DType dtype = call.dtype(0);
  if (dtype != DType::kInt32 && !IsByte(dtype)) {
    return Unsupported(dtype, " in place of 8-bit integers");
  }
  if (const int64_t code = call.Int("output_dtype", 0);
      code > OnnxCode(DType::kFloat32)) {
    return Unsupported("to element type ", code);
  }
  STRIDER_ASSIGN_OR_RETURN(const Spread spread, ReadSpread(call, dtype));
  STRIDER_ASSIGN_OR_RETURN(const auto quantization, ReadScales(call, spread));
  if (quantization) {
    return Step{op::Dequantize{*quantization},
                {{DType::kFloat32, call.shape(0)}},
                {.flops = 2 * call.shape(0).num_elements()}};
  }
  Expansion e(call);
  const ValueId steps = e.Op("Sub", {e.Cast(e.Input(0), DType::kFloat32),
                                     AsFloats(call, e, spread, kZeroPoint)});
  return e.Finish({e.Op("Mul", {steps, AsFloats(call, e, spread, kScale)})});
}

absl::StatusOr<Step> BindDynamicQuantize(Call& call) {
  Expansion e(call);
  const ValueId x = e.Input(0);
  const ValueId zero = e.Scalar(0);
  const Attributes to_scalar = {{"keepdims", int64_t{0}}};
  const ValueId low = e.Op("Min", {e.Op("ReduceMin", {x}, to_scalar), zero});
  const ValueId high = e.Op("Max", {e.Op("ReduceMax", {x}, to_scalar), zero});
  // All zeros have no range, and get a scale of 1.
  const ValueId step = e.Op("Div", {e.Op("Sub", {high, low}), e.Scalar(255)});
  const ValueId scale =
      e.Op("Where", {e.Op("Equal", {step, zero}), e.Scalar(1), step});
  const ValueId zero_point = e.Op(kQuantize, {e.Op("Neg", {low}), scale});
  return e.Finish({e.Op(kQuantize, {x, scale, zero_point}), scale, zero_point});
}

constexpr int kFirst[] = {0};

// Name, bind function, fewest and most inputs, float and learnable inputs, and
// quantized weights.
constexpr Operator kOperators[] = {
    {kDequantize, BindDequantize, 2, 3, 0, kAny, kFirst},
    {kQuantize, BindQuantize, 2, 3, 1, kAny, kFirst},
    {"DynamicQuantizeLinear", BindDynamicQuantize},
    {"com.microsoft.DequantizeLinear", BindDequantize, 2, 3, 0, kAny, kFirst},
    {"com.microsoft.QuantizeLinear", BindQuantize, 2, 3, 1, kAny, kFirst},
};

}  // namespace

absl::Span<const Operator> QuantizedOperators() { return kOperators; }

}  // namespace strider::model
