// The operators of shape computations.

#include <algorithm>
#include <cmath>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

absl::StatusOr<Step> BindCast(Call& call) {
  call.Ignore("saturate");  // It concerns 8-bit floats.
  const int64_t to = call.Int("to", 0);
  const auto& [from, shape] = call.type(0);
  // PyTorch's quantized models cast their bytes to the type that they have.
  if (to == OnnxCode(from)) {
    return Step{
        op::Copy{}, {call.type(0)}, {.bytes_read = 0, .bytes_written = 0}};
  }
  for (const DType dtype : {DType::kFloat32, DType::kInt32, DType::kInt64}) {
    if (to != OnnxCode(dtype)) continue;
    if (from == DType::kInt8) return Unsupported("from ", from);
    return Step{op::Cast{}, {{dtype, shape}}};
  }
  return Unsupported("to element type ", to);
}

absl::StatusOr<Step> BindShape(Call& call) {
  const absl::Span<const int64_t> dims = call.shape(0).dims();
  const int64_t rank = call.shape(0).rank();
  const auto position = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = position(call.Int("start", 0));
  const int64_t end = std::max(start, position(call.Int("end", rank)));
  STRIDER_ASSIGN_OR_RETURN(Tensor list,
                           Tensor::Allocate(DType::kInt64, {end - start}));
  std::copy(dims.begin() + start, dims.begin() + end, list.data<int64_t>());
  const ConstantPtr result = ConstantOf(std::move(list));
  call.Take(0);
  return Step{op::Fill{result}, {result->type}};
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

template <typename T>
absl::StatusOr<Step> RangeOf(Call& call) {
  T bounds[3];
  for (int i = 0; i < 3; ++i) {
    STRIDER_ASSIGN_OR_RETURN(const Tensor scalar, call.Take(i)->Load());
    bounds[i] = *scalar.data<T>();
  }
  const long double start = bounds[0];
  const long double step = bounds[2];
  const long double count = std::ceil((bounds[1] - start) / step);
  if (step == 0 || !(count < 0x1p62)) {
    return Invalid("cannot count from ", bounds[0], " to ", bounds[1], " by ",
                   bounds[2]);
  }
  return Step{
      op::Range{start, step},
      {{call.type(0).dtype, {count > 0 ? static_cast<int64_t>(count) : 0}}}};
}

absl::StatusOr<Step> BindRange(Call& call) {
  const DType dtype = call.type(0).dtype;
  for (int i = 0; i < 3; ++i) {
    if (call.type(i).dtype != dtype || call.shape(i).num_elements() != 1) {
      return Invalid("start, limit and delta must be scalars of one type");
    }
    if (!call.constant(i)) {
      return Unsupported("bounds that are not known before the run");
    }
  }
  if (dtype == DType::kInt64) return RangeOf<int64_t>(call);
  if (dtype == DType::kInt32) return RangeOf<int32_t>(call);
  if (dtype == DType::kFloat32) return RangeOf<float>(call);
  return Unsupported(dtype, " input");
}

constexpr Operator kOperators[] = {
    {.name = "Cast", .bind = BindCast, .float_inputs = 0},
    {.name = "ConstantOfShape", .bind = BindConstantOfShape, .float_inputs = 0},
    {.name = "Range",
     .bind = BindRange,
     .min_inputs = 3,
     .max_inputs = 3,
     .float_inputs = 0},
    {.name = "Shape", .bind = BindShape, .float_inputs = 0},
};

}  // namespace

absl::Span<const Operator> ShapeOperators() { return kOperators; }

}  // namespace strider::model
