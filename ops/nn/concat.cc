#include <algorithm>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/ops/nn/cpu/drivers.h"
#include "strider/ops/nn/movement.h"
#include "strider/profiler/scope.h"

namespace strider::nn {
namespace {

// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): never a temporary.
const Shape& ShapeOf(const Shape& shape) { return shape; }
const Shape& ShapeOf(const ConstTensorView& view) { return view.shape(); }

template <typename Input>
absl::StatusOr<Shape> JoinedShape(absl::Span<const Input> inputs,
                                  int64_t given_axis) {
  if (inputs.empty()) return Invalid("concat needs at least one input");
  Shape output = ShapeOf(inputs[0]);
  STRIDER_ASSIGN_OR_RETURN(const int axis,
                           internal::ResolveAxis(given_axis, output));
  output[axis] = 0;
  for (const Input& input : inputs) {
    STRIDER_ASSIGN_OR_RETURN(Shape shape, ValidShape("input", ShapeOf(input)));
    if (shape.rank() == output.rank()) shape[axis] = output[axis];
    if (shape != output) {
      return Invalid("inputs of shapes ", ShapeOf(inputs[0]), " and ",
                     ShapeOf(input), " must differ along axis ", axis,
                     " alone");
    }
    output[axis] += ShapeOf(input)[axis];
    STRIDER_RETURN_IF_ERROR(ValidShape("output", output).status());
  }
  return output;
}

// With one layout throughout, each row of the output is a run from each input.
// One job then fills whole rows, however many small inputs there are.
absl::Status JoinRows(Context& context, int axis,
                      absl::Span<const ConstTensorView> inputs,
                      const TensorView& output, int64_t rows) {
  const int64_t row_elements = output.shape().num_elements() / rows;
  const int64_t row_bytes = row_elements * SizeOf(output.dtype());
  const int64_t step_bytes = row_bytes / output.shape()[axis];
  const int64_t height = CeilDiv(internal::kTaskElements, row_elements);
  return context.ParallelFor(
      {.name = "concat", .tasks = CeilDiv(rows, height)},
      [&](int64_t task, std::byte*) {
        const int64_t first = task * height;
        int64_t to = first * row_bytes;
        for (const ConstTensorView& input : inputs) {
          const int64_t run = input.shape()[axis] * step_bytes;
          if (run == 0) continue;
          internal::CopyBlock(
              1, input.raw_data(), output.raw_data(),
              {.start = {{to, first * run}},
               .rows = {std::min(height, rows - first), {row_bytes, run}},
               .columns = {run, {1, 1}}});
          to += run;
        }
      });
}

}  // namespace

absl::StatusOr<Shape> ConcatShape(absl::Span<const Shape> inputs,
                                  int64_t axis) {
  return JoinedShape(inputs, axis);
}

absl::Status Concat(Context& context, int64_t axis,
                    absl::Span<const ConstTensorView> inputs,
                    const TensorView& output) {
  STRIDER_ASSIGN_OR_RETURN(const Shape shape, JoinedShape(inputs, axis));
  bool one_layout = true;
  for (const ConstTensorView& input : inputs) {
    STRIDER_RETURN_IF_ERROR(internal::CheckMove(input, output, shape));
    one_layout = one_layout && input.layout() == output.layout();
  }
  profiler::Scope scope("concat", profiler::Category::kOperator);
  for (const ConstTensorView& input : inputs) scope.AddInput(input);
  if (shape.num_elements() == 0) return absl::OkStatus();

  const int at = *internal::ResolveAxis(axis, shape);
  const int64_t step = shape.Stride(at, output.layout());
  if (one_layout && shape[at] * step <= internal::kTaskElements) {
    return JoinRows(context, at, inputs, output,
                    shape.num_elements() / (shape[at] * step));
  }
  internal::LoopNest loops = internal::LoopsOver(shape);
  SetSteps(loops, 0, output);
  const int64_t size = SizeOf(output.dtype());
  auto* to = static_cast<std::byte*>(output.raw_data());
  for (const ConstTensorView& input : inputs) {
    loops[at].size = input.shape()[at];
    SetSteps(loops, 1, input);
    STRIDER_RETURN_IF_ERROR(
        RunCopy(context, "concat", size, input.raw_data(), to, loops));
    to += loops[at].size * step * size;
  }
  return absl::OkStatus();
}

}  // namespace strider::nn
