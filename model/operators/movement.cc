// The operators that move elements, of any type.

#include "strider/ops/nn/movement.h"

#include <numeric>
#include <utility>
#include <vector>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

absl::StatusOr<Step> BindConcat(Call& call) {
  std::optional<int64_t> axis = call.Get<int64_t>("axis");
  if (!axis && call.opset() < 4) axis = 1;
  if (!axis) return Invalid("'axis' is required");
  const DType dtype = call.type(0).dtype;
  std::vector<Shape> shapes;
  shapes.reserve(call.inputs());
  for (int i = 0; i < call.inputs(); ++i) shapes.push_back(call.shape(i));
  STRIDER_RETURN_IF_ERROR(CheckOneType(call));
  STRIDER_ASSIGN_OR_RETURN(const Shape output, nn::ConcatShape(shapes, *axis));
  STRIDER_ASSIGN_OR_RETURN(const int from_front, AxisIn(output.rank(), *axis));
  return Step{op::Concat{from_front}, {{dtype, output}}};
}

absl::StatusOr<Step> BindTranspose(Call& call) {
  const Shape& input = call.shape(0);
  Integers reversed(input.rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  Integers order = call.Get<Integers>("perm").value_or(reversed);
  STRIDER_ASSIGN_OR_RETURN(const Shape output, nn::PermutedShape(input, order));
  for (int64_t& axis : order) axis += axis < 0 ? input.rank() : 0;
  return Step{op::Transpose{order}, {{call.type(0).dtype, output}}};
}

absl::StatusOr<Step> BindSlice(Call& call) {
  const Shape& input = call.shape(0);
  STRIDER_ASSIGN_OR_RETURN(const Integers starts, call.List("starts", 1));
  STRIDER_ASSIGN_OR_RETURN(const Integers ends, call.List("ends", 2));
  const size_t count = starts.size();
  STRIDER_ASSIGN_OR_RETURN(const Integers axes,
                           call.List("axes", 3, Axes(0, count)));
  STRIDER_ASSIGN_OR_RETURN(const Integers steps,
                           call.List("steps", 4, Integers(count, 1)));
  if (ends.size() != count || axes.size() != count || steps.size() != count) {
    return Invalid("starts, ends, axes and steps differ in length");
  }
  std::vector<nn::SliceRange> ranges;
  for (size_t i = 0; i < count; ++i) {
    STRIDER_ASSIGN_OR_RETURN(const int axis, AxisIn(input.rank(), axes[i]));
    // Going backwards from before the front, ONNX keeps the first element.
    const int64_t start = starts[i] < -input[axis] ? 0 : starts[i];
    ranges.push_back({axis, start, ends[i], steps[i]});
  }
  STRIDER_ASSIGN_OR_RETURN(const Shape shape, nn::SlicedShape(input, ranges));
  const TensorType output = {call.type(0).dtype, shape};
  return Step{op::Slice{ranges}, {output}, {.bytes_read = output.bytes()}};
}

absl::StatusOr<Step> BindSplit(Call& call) {
  const Shape& input = call.shape(0);
  STRIDER_ASSIGN_OR_RETURN(const int axis,
                           AxisIn(input.rank(), call.Int("axis", 0)));
  const int parts = call.outputs();
  Integers even(parts, CeilDiv(input[axis], parts));
  if (call.Get<int64_t>("num_outputs") == parts) {
    even.back() = input[axis] - (parts - 1) * even[0];
  }
  STRIDER_ASSIGN_OR_RETURN(const Integers sizes, call.List("split", 1, even));
  const auto mismatch = [&] {
    return Invalid("the sizes do not split axis ", axis, " of ", input,
                   " into ", parts, " outputs");
  };
  std::vector<TensorType> types;
  std::vector<nn::SliceRange> ranges;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    if (size < 0 || size > input[axis] - start) return mismatch();
    ranges.push_back({axis, start, start + size});
    types.emplace_back(call.type(0)).shape[axis] = size;
    start += size;
  }
  if (start != input[axis] || std::ssize(sizes) != parts) return mismatch();
  return Step{op::Split{ranges}, types};
}

absl::StatusOr<Step> BindGather(Call& call) {
  const int64_t axis = call.Int("axis", 0);
  STRIDER_ASSIGN_OR_RETURN(
      const Shape shape, nn::GatheredShape(call.shape(0), axis, call.shape(1)));
  const DType dtype = call.type(0).dtype;
  STRIDER_ASSIGN_OR_RETURN(const int64_t bytes, shape.ByteSize(dtype));
  return Step{op::Gather{axis},
              {{dtype, shape}},
              {.bytes_read = bytes + call.type(1).bytes()}};
}

absl::StatusOr<Step> BindExpand(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(const Integers dims, call.List("shape", 1));
  STRIDER_RETURN_IF_ERROR(Shape(dims).ByteSize(call.type(0).dtype).status());
  STRIDER_ASSIGN_OR_RETURN(const Shape output,
                           nn::BroadcastShape(call.shape(0), Shape(dims)));
  return Step{op::Copy{}, {{call.type(0).dtype, output}}};
}

absl::StatusOr<Step> BindPad(Call& call) {
  const TensorType& input = call.type(0);
  const int rank = input.shape.rank();
  STRIDER_ASSIGN_OR_RETURN(
      const nn::PadMode mode,
      call.Choice<nn::PadMode>("mode", "constant",
                               {"constant", "reflect", "edge", "wrap"}));
  STRIDER_ASSIGN_OR_RETURN(
      const Integers pads,
      call.List(call.opset() < 2 ? "paddings" : "pads", 1));
  STRIDER_ASSIGN_OR_RETURN(const Integers axes,
                           call.List("axes", 3, Axes(0, rank)));
  if (pads.size() != 2 * axes.size()) {
    return Invalid("has ", pads.size(), " pads for ", axes.size(), " axes");
  }
  Integers before(rank);
  Integers after(rank);
  for (size_t i = 0; i < axes.size(); ++i) {
    STRIDER_ASSIGN_OR_RETURN(const int axis, AxisIn(rank, axes[i]));
    before[axis] = pads[i];
    after[axis] = pads[i + axes.size()];
    // What is cropped beyond the input comes off the other side's constants.
    const auto [crop, fill] = before[axis] < after[axis]
                                  ? std::pair(&before[axis], &after[axis])
                                  : std::pair(&after[axis], &before[axis]);
    if (mode == nn::PadMode::kConstant && *crop < -input.shape[axis] &&
        *fill > 0) {
      *fill += *crop + input.shape[axis];
      *crop = -input.shape[axis];
    }
  }
  STRIDER_ASSIGN_OR_RETURN(const Shape output,
                           nn::PaddedShape(input.shape, {before, after, mode}));
  return Step{op::Pad{before, after, mode, call.Float("value", 0)},
              {{input.dtype, output}}};
}

absl::StatusOr<Step> BindTile(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(const Integers repeats, call.List("repeats", 1));
  Shape shape = call.shape(0);
  const int rank = shape.rank();
  if (std::ssize(repeats) != rank) {
    return Invalid("has ", repeats.size(), " repeats for ", shape);
  }
  Expansion e(call);
  ValueId x = e.Input(0);
  for (int axis = rank - 1; axis >= 0; --axis) {
    STRIDER_RETURN_IF_ERROR(CheckAtLeast("a repeat", repeats[axis], 0));
    if (repeats[axis] == 1) continue;
    const int64_t outer = SizeOfAxes(shape, 0, axis);
    const int64_t inner = SizeOfAxes(shape, axis, rank);
    shape[axis] = SaturatingProduct(shape[axis], repeats[axis]);
    STRIDER_RETURN_IF_ERROR(shape.ByteSize(call.dtype(0)).status());
    x = e.Expand(e.Reshape(x, {outer, 1, inner}),
                 {outer, repeats[axis], inner});
  }
  return e.Finish({e.Reshape(x, shape)});
}

absl::StatusOr<Step> BindTrilu(Call& call) {
  const auto& [dtype, shape] = call.type(0);
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("the rank", shape.rank(), 2));
  const int64_t rows = shape[shape.rank() - 2];
  Expansion e(call);
  const ValueId diagonals = e.Op("Sub", {e.Iota(shape[shape.rank() - 1]),
                                         e.Reshape(e.Iota(rows), {rows, 1})});
  const ValueId kept =
      e.Op(call.Flag("upper", true) ? "GreaterOrEqual" : "LessOrEqual",
           {diagonals, call.Has(1) ? e.Reshape(e.Input(1), {}) : e.Integer(0)});
  return e.Finish({e.Op("Where", {kept, e.Input(0), e.Scalar(0, dtype)})});
}

// DepthToSpace, or else its inverse.
template <bool kToSpace>
absl::StatusOr<Step> BindBlocks(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(const int64_t b, call.Positive("blocksize"));
  STRIDER_ASSIGN_OR_RETURN(const bool depth_first,
                           call.Choice<bool>("mode", "DCR", {"CRD", "DCR"}));
  const auto& [dtype, in] = call.type(0);
  if (in.rank() != 4 ||
      (kToSpace ? in[1] % (b * b) : in[2] % b + in[3] % b) != 0) {
    return Invalid("input ", in, " is not images in blocks of ", b, "x", b);
  }
  if constexpr (kToSpace) {
    const int64_t c = in[1] / (b * b);
    const op::Shuffle shuffle =
        depth_first
            ? op::Shuffle{{in[0], b, b, c, in[2], in[3]},
                          {0, 3, 4, 1, 5, 2},
                          3,
                          1}
            : op::Shuffle{
                  {in[0], c, b, b, in[2], in[3]}, {0, 1, 4, 2, 5, 3}, 3, 1};
    return Step{shuffle,
                {{dtype,
                  {in[0], c, SaturatingProduct(in[2], b),
                   SaturatingProduct(in[3], b)}}}};
  }
  return Step{
      op::Shuffle{
          {in[0], in[1], in[2] / b, b, in[3] / b, b},
          depth_first ? Integers{0, 3, 5, 1, 2, 4} : Integers{0, 1, 3, 5, 2, 4},
          1,
          3},
      {{dtype,
        {in[0], SaturatingProduct(in[1], b * b), in[2] / b, in[3] / b}}}};
}

// Name, bind function, fewest and most inputs, float and learnable inputs.
constexpr Operator kOperators[] = {
    {"Concat", BindConcat, 1, kAny, 0},
    {"DepthToSpace", BindBlocks<true>, 1, 1, 0},
    {"Expand", BindExpand, 2, 2, 0},
    {"Gather", BindGather, 2, 2, 0},
    {"Pad", BindPad, 1, 4, 0, 1},
    {"Slice", BindSlice, 1, 5, 0},
    {"SpaceToDepth", BindBlocks<false>, 1, 1, 0},
    {"Split", BindSplit, 1, 2, 0},
    {"Tile", BindTile, 2, 2, 0},
    {"Transpose", BindTranspose, 1, 1, 0},
    {"Trilu", BindTrilu, 1, 2, 0},
};

}  // namespace

absl::Span<const Operator> MovementOperators() { return kOperators; }

}  // namespace strider::model
