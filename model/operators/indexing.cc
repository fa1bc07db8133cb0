// Gathering and scattering by element or by tuple. Indices become the numbers
// of rows in a matrix, so that two kernels serve all four.

#include <optional>
#include <vector>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

// The data as a matrix, and the rows of it that the indices mean.
struct Rows {
  Shape matrix;
  ValueId numbers;
  Shape values;  // Of what is gathered or scattered.
};

absl::StatusOr<ValueId> Locate(Call& call, Expansion& e, const op::Locate& op,
                               const Shape& shape) {
  if (call.dtype(1) != DType::kInt64 && call.dtype(1) != DType::kInt32) {
    return Invalid("indices are ", call.dtype(1),
                   " but must be int32 or int64");
  }
  return e.Emit({op, {{DType::kInt64, shape}}},
                {e.Cast(e.Input(1), DType::kInt64)})[0];
}

absl::StatusOr<Rows> ByElement(Call& call, Expansion& e) {
  const Shape& data = call.shape(0);
  const Shape& indices = call.shape(1);
  STRIDER_ASSIGN_OR_RETURN(const int axis,
                           AxisIn(data.rank(), call.Int("axis", 0)));
  op::Locate locate = {{data[axis]}, {data.Stride(axis, Layout::kContiguous)}};
  for (int i = 0; i < data.rank(); ++i) {
    if (indices.rank() != data.rank() || (i != axis && indices[i] > data[i])) {
      return Invalid("indices ", indices, " do not fit in ", data);
    }
    locate.position_strides.push_back(
        i == axis ? 0 : data.Stride(i, Layout::kContiguous));
  }
  STRIDER_ASSIGN_OR_RETURN(const ValueId numbers,
                           Locate(call, e, locate, indices));
  return Rows{{data.num_elements(), 1}, numbers, indices};
}

absl::StatusOr<Rows> ByTuple(Call& call, Expansion& e, int64_t batch) {
  const Shape& data = call.shape(0);
  const Shape& indices = call.shape(1);
  const int last = indices.rank() - 1;
  if (batch < 0 || batch > last || batch + indices[last] > data.rank() ||
      data.dims().first(batch) != indices.dims().first(batch)) {
    return Invalid("indices ", indices, " do not fit in ", data,
                   batch == 0 ? "" : absl::StrCat(" with batch_dims ", batch));
  }
  const int indexed = static_cast<int>(batch + indices[last]);
  op::Locate locate;
  for (int i = 0; i < indexed; ++i) {
    (i < batch ? locate.position_strides : locate.strides)
        .push_back(SizeOfAxes(data, i + 1, indexed));
    if (i >= batch) locate.sizes.push_back(data[i]);
  }
  Integers dims(indices.dims().begin(), indices.dims().end() - 1);
  STRIDER_ASSIGN_OR_RETURN(const ValueId numbers,
                           Locate(call, e, locate, Shape(dims)));
  dims.insert(dims.end(), data.dims().begin() + indexed, data.dims().end());
  return Rows{
      {SizeOfAxes(data, 0, indexed), SizeOfAxes(data, indexed, data.rank())},
      numbers,
      Shape(dims)};
}

template <bool kByTuple>
absl::StatusOr<Step> BindGather(Call& call) {
  Expansion e(call);
  STRIDER_ASSIGN_OR_RETURN(
      const Rows rows, kByTuple ? ByTuple(call, e, call.Int("batch_dims", 0))
                                : ByElement(call, e));
  const ValueId list =
      e.Reshape(rows.numbers, {e.ShapeOf(rows.numbers).num_elements()});
  return e.Finish(
      {e.Reshape(e.Op("Gather", {e.Reshape(e.Input(0), rows.matrix), list}),
                 rows.values)});
}

template <bool kByTuple>
absl::StatusOr<Step> BindScatter(Call& call) {
  using Kind = op::Scatter::Kind;
  const auto& [dtype, data] = call.type(0);
  const bool averages = call.String("reduction", "") == "mean";
  if (averages && dtype != DType::kFloat32)
    return Unsupported("a mean of ", dtype);
  STRIDER_ASSIGN_OR_RETURN(
      Kind kind, averages
                     ? Kind::kAdd
                     : call.Choice<Kind>("reduction", "none",
                                         {"none", "add", "mul", "max", "min"}));
  if (dtype == DType::kBool && kind == Kind::kAdd) kind = Kind::kMax;
  Expansion e(call);
  STRIDER_ASSIGN_OR_RETURN(const Rows rows,
                           kByTuple ? ByTuple(call, e, 0) : ByElement(call, e));
  if (call.type(2) != TensorType{dtype, rows.values}) {
    return Invalid("updates are ", call.dtype(2), " ", call.shape(2),
                   " but must be ", dtype, " ", rows.values);
  }
  const Step step = {
      op::Scatter{kind},
      {{dtype, rows.matrix}},
      {.flops = kind == Kind::kReplace ? 0 : rows.values.num_elements()}};
  ValueId result = e.Emit(
      step, {e.Reshape(e.Input(0), rows.matrix), rows.numbers, e.Input(2)})[0];
  if (averages) {
    const ValueId counts =
        e.Emit(step, {e.Expand(e.Scalar(1), rows.matrix), rows.numbers,
                      e.Expand(e.Scalar(1), rows.values)})[0];
    result = e.Op("Div", {result, counts});
  }
  return e.Finish({e.Reshape(result, data)});
}

// Name, bind function, fewest and most inputs, and float inputs.
constexpr Operator kOperators[] = {
    {"GatherElements", BindGather<false>, 2, 2, 0},
    {"GatherND", BindGather<true>, 2, 2, 0},
    {"Scatter", BindScatter<false>, 3, 3, 0},
    {"ScatterElements", BindScatter<false>, 3, 3, 0},
    {"ScatterND", BindScatter<true>, 3, 3, 0},
};

}  // namespace

absl::Span<const Operator> IndexingOperators() { return kOperators; }

}  // namespace strider::model
