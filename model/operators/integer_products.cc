// The products of dynamically quantized models, whose int32 sums are exact.
// They run on the float kernels: float32 holds every integer up to 2^24, so the
// weights are split into digits small enough that no sum can round.

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/table.h"
#include "strider/model/program/traits.h"

namespace strider::model {
namespace {

constexpr int64_t kExactUpTo = 1 << 24;
constexpr int64_t kLargest = 255;  // Of a byte less its zero point.

using Product = absl::FunctionRef<ValueId(ValueId weights)>;

// As floats. A list of zero points is along the axis that `trailing` more
// follow.
absl::StatusOr<ValueId> Centered(Expansion& e, ValueId bytes,
                                 ValueId zero_points, int trailing) {
  const DType dtype = e.DTypeOf(bytes);
  if (!IsByte(dtype) ||
      (zero_points != kNoValue && e.DTypeOf(zero_points) != dtype)) {
    return Invalid("inputs and their zero points must be of one 8-bit type");
  }
  const ValueId x = e.Cast(bytes, DType::kFloat32);
  if (zero_points == kNoValue) return x;
  Shape shape = e.ShapeOf(zero_points);
  if (shape.num_elements() == 1) {
    shape = {};
  } else if (shape.rank() == 1) {
    Integers dims(1 + std::max(0, trailing), 1);
    dims[0] = shape[0];
    shape = Shape(dims);
  }
  STRIDER_RETURN_IF_ERROR(
      CheckBroadcasts("the zero point", shape, e.ShapeOf(x)));
  return e.Op("Sub",
              {x, e.Reshape(e.Cast(zero_points, DType::kFloat32), shape)});
}

// `bound` is the largest magnitude of a weight, and `base` of an exact one.
ValueId ByDigits(Expansion& e, Product product, ValueId weights, int64_t bound,
                 int64_t base) {
  if (bound <= base) return e.Cast(product(weights), DType::kInt32);
  const ValueId high = e.Op("Floor", {e.Op("Div", {weights, e.Scalar(base)})});
  const ValueId low =
      e.Op("Sub", {weights, e.Op("Mul", {high, e.Scalar(base)})});
  const ValueId rest = ByDigits(e, product, high, CeilDiv(bound, base), base);
  return e.Op("Add", {e.Op("Mul", {rest, e.Scalar(base, DType::kInt32)}),
                      e.Cast(product(low), DType::kInt32)});
}

// Its cost is that of one product, however many digits it takes.
absl::StatusOr<Step> Exactly(Expansion& e, Product product, ValueId weights,
                             int64_t depth) {
  constexpr int64_t kDeepest = kExactUpTo / kLargest / 2;
  if (depth > kDeepest) {
    return Unsupported("sums of more than ", kDeepest, " products");
  }
  const int64_t base = kExactUpTo / kLargest / std::max<int64_t>(1, depth);
  STRIDER_ASSIGN_OR_RETURN(
      Step step, e.Finish({ByDigits(e, product, weights, kLargest, base)}));
  const int64_t outputs = step.output_types[0].shape.num_elements();
  step.cost = {SaturatingProduct(outputs, depth),
               SaturatingProduct(outputs, std::max<int64_t>(0, 2 * depth - 1))};
  return step;
}

absl::StatusOr<Step> BindConvInteger(Call& call) {
  Expansion e(call);
  const Shape& filter = call.shape(1);
  const int rank = filter.rank();
  STRIDER_ASSIGN_OR_RETURN(const ValueId x,
                           Centered(e, e.Input(0), e.Input(2), rank - 2));
  STRIDER_ASSIGN_OR_RETURN(const ValueId weights,
                           Centered(e, e.Input(1), e.Input(3), rank - 1));
  Attributes attributes = call.OtherAttributes();
  attributes[kDirectOnly] = int64_t{1};
  const auto convolve = [&](ValueId digits) {
    return e.Op("Conv", {x, digits}, attributes);
  };
  return Exactly(e, convolve, weights,
                 SizeOfAxes(filter, std::min(1, rank), rank));
}

absl::StatusOr<Step> BindMatMulInteger(Call& call) {
  const Shape& rows = call.shape(0);
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("the rank", rows.rank(), 1));
  Expansion e(call);
  STRIDER_ASSIGN_OR_RETURN(const ValueId a,
                           Centered(e, e.Input(0), e.Input(2), 1));
  STRIDER_ASSIGN_OR_RETURN(const ValueId b,
                           Centered(e, e.Input(1), e.Input(3), 0));
  return Exactly(
      e,
      [&](ValueId digits) {
        return e.Op("MatMul", {a, digits});
      },
      b, rows[rows.rank() - 1]);
}

// What ONNX Runtime's optimizer fuses those into. `factors` are the inputs of a
// MatMulInteger.
absl::StatusOr<Step> ScaledProduct(Expansion& e, std::vector<ValueId> factors,
                                   ValueId a_scale, ValueId b_scale,
                                   ValueId bias) {
  const ValueId sums =
      e.Cast(e.Op("MatMulInteger", std::move(factors)), DType::kFloat32);
  const ValueId y = e.Op("Mul", {sums, e.Op("Mul", {a_scale, b_scale})});
  return e.Finish({bias == kNoValue ? y : e.Op("Add", {y, bias})});
}

absl::StatusOr<Step> BindToFloat(Call& call) {
  Expansion e(call);
  return ScaledProduct(e, {e.Input(0), e.Input(1), e.Input(4), e.Input(5)},
                       e.Input(2), e.Input(3), e.Input(6));
}

absl::StatusOr<Step> BindDynamic(Call& call) {
  Expansion e(call);
  const std::vector<ValueId> a =
      e.Add({.op = "DynamicQuantizeLinear", .inputs = {e.Input(0)}}, 3);
  return ScaledProduct(e, {a[0], e.Input(1), a[2], e.Input(3)}, a[1],
                       e.Input(2), e.Input(4));
}

constexpr int kBoth[] = {0, 1};
constexpr int kOfToFloat[] = {1, 6};
constexpr int kOfDynamic[] = {1, 4};

// Name, bind function, fewest and most inputs, float and learnable inputs, and
// quantized weights.
constexpr Operator kOperators[] = {
    {"ConvInteger", BindConvInteger, 2, 4, 0, kAny, kBoth},
    {"MatMulInteger", BindMatMulInteger, 2, 4, 0, kAny, kBoth},
    {"com.microsoft.DynamicQuantizeMatMul", BindDynamic, 3, 5, 1, kAny,
     kOfDynamic},
    {"com.microsoft.MatMulIntegerToFloat", BindToFloat, 4, 7, 0, kAny,
     kOfToFloat},
};

}  // namespace

absl::Span<const Operator> IntegerProductOperators() { return kOperators; }

}  // namespace strider::model
