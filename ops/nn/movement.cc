// Copy, Permute, Slice and Gather. Concat and Pad have files of their own.

#include "strider/ops/nn/movement.h"

#include <algorithm>

#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/ops/nn/cpu/drivers.h"
#include "strider/profiler/scope.h"

namespace strider::nn {
namespace {

using internal::CheckMove;
using internal::LoopNest;
using internal::PositionsOf;
using internal::ResolveAxis;

LoopNest LoopsOverOutput(const TensorView& output) {
  LoopNest loops = internal::LoopsOver(output.shape());
  SetSteps(loops, 0, output);
  return loops;
}

// `offset` is the element of the input that the loops start at.
absl::Status Move(Context& context, const char* name,
                  const ConstTensorView& input, int64_t offset,
                  const TensorView& output, const LoopNest& loops) {
  profiler::Scope scope(name, profiler::Category::kOperator);
  scope.AddInput(input);
  if (output.shape().num_elements() == 0) return absl::OkStatus();
  const int64_t size = SizeOf(input.dtype());
  return RunCopy(
      context, name, size,
      static_cast<const std::byte*>(input.raw_data()) + offset * size,
      output.raw_data(), loops);
}

int64_t IndexAt(const ConstTensorView& indices, int64_t i) {
  return indices.dtype() == DType::kInt64 ? indices.data<int64_t>()[i]
                                          : indices.data<int32_t>()[i];
}

absl::Status CheckIndices(const ConstTensorView& indices, int64_t size) {
  STRIDER_RETURN_IF_ERROR(CheckView("indices", indices));
  if (indices.dtype() != DType::kInt64 && indices.dtype() != DType::kInt32) {
    return Invalid("indices are ", indices.dtype(),
                   " but must be int32 or int64");
  }
  const int64_t count = indices.shape().num_elements();
  for (int64_t i = 0; i < count; ++i) {
    if (const int64_t at = IndexAt(indices, i); at < -size || at >= size) {
      return Invalid("index ", at, " is out of range for an axis of size ",
                     size);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Copy(Context& context, const ConstTensorView& input,
                  const TensorView& output) {
  STRIDER_RETURN_IF_ERROR(CheckMove(input, output, output.shape()));
  STRIDER_RETURN_IF_ERROR(
      internal::CheckBroadcasts("input", input.shape(), output.shape()));
  LoopNest loops = LoopsOverOutput(output);
  SetSteps(loops, 1, input);
  return Move(context, "copy", input, 0, output, loops);
}

absl::StatusOr<Shape> PermutedShape(const Shape& input,
                                    absl::Span<const int64_t> order) {
  if (order.size() != input.dims().size()) {
    return Invalid("the order has ", order.size(), " axes but must have the ",
                   input.rank(), " of shape ", input);
  }
  STRIDER_RETURN_IF_ERROR(internal::ResolveAxes(order, input).status());
  Shape output = input;
  for (int axis = 0; axis < input.rank(); ++axis) {
    output[axis] = input[*ResolveAxis(order[axis], input)];
  }
  return output;
}

absl::Status Permute(Context& context, absl::Span<const int64_t> order,
                     const ConstTensorView& input, const TensorView& output) {
  const Shape& shape = input.shape();
  STRIDER_RETURN_IF_ERROR(
      CheckMove(input, output, PermutedShape(shape, order)));
  LoopNest loops = LoopsOverOutput(output);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    loops[axis].step[1] =
        shape.Stride(*ResolveAxis(order[axis], shape), input.layout());
  }
  return Move(context, "permute", input, 0, output, loops);
}

absl::StatusOr<Shape> SlicedShape(const Shape& input,
                                  absl::Span<const SliceRange> ranges) {
  STRIDER_ASSIGN_OR_RETURN(Shape output, ValidShape("input", input));
  internal::Dims axes;
  for (const SliceRange& range : ranges) {
    STRIDER_ASSIGN_OR_RETURN(const int axis, ResolveAxis(range.axis, input));
    if (range.step == 0) {
      return Invalid("the step along axis ", axis, " must not be 0");
    }
    output[axis] =
        PositionsOf(range.start, range.stop, range.step, input[axis]).count;
    axes.push_back(axis);
  }
  STRIDER_RETURN_IF_ERROR(internal::ResolveAxes(axes, input).status());
  return output;
}

absl::Status Slice(Context& context, absl::Span<const SliceRange> ranges,
                   const ConstTensorView& input, const TensorView& output) {
  const Shape& shape = input.shape();
  STRIDER_RETURN_IF_ERROR(CheckMove(input, output, SlicedShape(shape, ranges)));
  LoopNest loops = LoopsOverOutput(output);
  SetSteps(loops, 1, input);
  int64_t offset = 0;
  for (const SliceRange& range : ranges) {
    const int axis = *ResolveAxis(range.axis, shape);
    const internal::SlicePositions positions =
        PositionsOf(range.start, range.stop, range.step, shape[axis]);
    offset += positions.first * loops[axis].step[1];
    if (positions.count > 1) loops[axis].step[1] *= range.step;
  }
  return Move(context, "slice", input, offset, output, loops);
}

absl::StatusOr<Shape> GatheredShape(const Shape& input, int64_t axis,
                                    const Shape& indices) {
  STRIDER_ASSIGN_OR_RETURN(const int at, ResolveAxis(axis, input));
  internal::Dims dims(input.dims().begin(), input.dims().end());
  dims.insert(dims.erase(dims.begin() + at), indices.dims().begin(),
              indices.dims().end());
  return ValidShape("output", Shape(dims));
}

absl::Status Gather(Context& context, int64_t axis,
                    const ConstTensorView& input,
                    const ConstTensorView& indices, const TensorView& output) {
  const Shape& shape = input.shape();
  STRIDER_RETURN_IF_ERROR(
      CheckMove(input, output, GatheredShape(shape, axis, indices.shape())));
  const int at = *ResolveAxis(axis, shape);
  STRIDER_RETURN_IF_ERROR(CheckIndices(indices, shape[at]));
  STRIDER_RETURN_IF_ERROR(CheckDisjoint("indices", indices, "output", output));
  profiler::Scope scope("gather", profiler::Category::kOperator);
  scope.AddInput(input);
  scope.AddInput(indices);

  // `picks` runs over the indices, and `slice` over what each of them copies.
  LoopNest slice = LoopsOverOutput(output);
  const auto first_pick = slice.begin() + at;
  LoopNest picks(first_pick, first_pick + indices.shape().rank());
  slice.erase(first_pick, first_pick + indices.shape().rank());
  SetSteps(picks, 2, indices);
  for (int i = 0; i < shape.rank() - 1; ++i) {
    slice[i].step[1] = shape.Stride(i < at ? i : i + 1, input.layout());
  }
  Simplify(slice, 0);
  const int64_t count = Turns(picks);
  const int64_t step = shape.Stride(at, input.layout());
  return ForEachBlock(context, {.name = "gather", .elements_per_turn = count},
                      slice, [&](const internal::Block& block) {
                        for (int64_t i = 0; i < count; ++i) {
                          const internal::Offsets pick = OffsetsAt(picks, i);
                          const int64_t index = IndexAt(indices, pick.of[2]);
                          internal::Block moved = block;
                          moved.start.of[0] += pick.of[0];
                          moved.start.of[1] +=
                              (index < 0 ? index + shape[at] : index) * step;
                          CopyBlock(SizeOf(input.dtype()), input.raw_data(),
                                    output.raw_data(), moved);
                        }
                      });
}

}  // namespace strider::nn
