// Casts, and the operators of shape computations.

#include <algorithm>
#include <cmath>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

// These concern 8-bit floats.
void IgnoreRounding(Call& call) {
  call.Ignore("saturate");
  call.Ignore("round_mode");
}

absl::StatusOr<Step> BindCast(Call& call) {
  using enum DType;
  IgnoreRounding(call);
  const int64_t to = call.Int("to", 0);
  // PyTorch's quantized models cast their bytes to the type that they have.
  if (to == OnnxCode(call.dtype(0))) {
    return Step{
        op::Copy{}, {call.type(0)}, {.bytes_read = 0, .bytes_written = 0}};
  }
  for (const DType dtype : {kFloat32, kUInt8, kInt8, kInt32, kInt64, kBool}) {
    if (to == OnnxCode(dtype)) return Step{op::Map{}, {{dtype, call.shape(0)}}};
  }
  return Unsupported("to element type ", to);
}

absl::StatusOr<Step> BindCastLike(Call& call) {
  IgnoreRounding(call);
  Expansion e(call);
  call.Take(1);
  return e.Finish({e.Cast(e.Input(0), call.dtype(1))});
}

// Of input 0, whose values are not read.
Step Fact(Call& call, const Shape& shape, const Integers& values) {
  const ConstantPtr result = ConstantWith(shape, values);
  call.Take(0);
  return {op::Fill{result}, {result->type}};
}

absl::StatusOr<Step> BindSize(Call& call) {
  return Fact(call, {}, {call.shape(0).num_elements()});
}

absl::StatusOr<Step> BindShape(Call& call) {
  const absl::Span<const int64_t> dims = call.shape(0).dims();
  const int64_t rank = call.shape(0).rank();
  const auto position = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = position(call.Int("start", 0));
  const int64_t end = std::max(start, position(call.Int("end", rank)));
  return Fact(call, {end - start},
              Integers(dims.begin() + start, dims.begin() + end));
}

absl::StatusOr<Step> BindConstantOfShape(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(const Integers dims, call.List("shape", 0));
  const ConstantPtr value = call.Get<ConstantPtr>("value").value_or(nullptr);
  if (value && value->type.shape.num_elements() != 1) {
    return Invalid("value is ", value->type.shape, ", not a scalar");
  }
  return Step{op::Fill{value},
              {{value ? value->type.dtype : DType::kFloat32, Shape(dims)}}};
}

absl::StatusOr<Step> BindRange(Call& call) {
  call.Ignore("stash_type");
  STRIDER_RETURN_IF_ERROR(CheckOneType(call));
  const DType dtype = call.dtype(0);
  if (SizeOf(dtype) == 1) return Unsupported(dtype, " input");
  STRIDER_ASSIGN_OR_RETURN(const long double start, call.Number("start", 0));
  STRIDER_ASSIGN_OR_RETURN(const long double limit, call.Number("limit", 1));
  STRIDER_ASSIGN_OR_RETURN(const long double step, call.Number("delta", 2));
  const long double count = std::ceil((limit - start) / step);
  if (step == 0 || !(count < 0x1p62)) {
    return Invalid("cannot count from ", static_cast<double>(start), " to ",
                   static_cast<double>(limit), " by ",
                   static_cast<double>(step));
  }
  return Step{op::Range{start, step},
              {{dtype, {count > 0 ? static_cast<int64_t>(count) : 0}}}};
}

// Name, bind function, fewest and most inputs, float and learnable inputs.
constexpr Operator kOperators[] = {
    {"Cast", BindCast, 1, 1, 0},
    {"CastLike", BindCastLike, 2, 2, 0, 1},
    {"ConstantOfShape", BindConstantOfShape, 1, 1, 0},
    {"Range", BindRange, 3, 3, 0},
    {"Shape", BindShape, 1, 1, 0},
    {"Size", BindSize, 1, 1, 0},
};

}  // namespace

absl::Span<const Operator> ShapeOperators() { return kOperators; }

}  // namespace strider::model
