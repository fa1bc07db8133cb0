#include <algorithm>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/ops/nn/cpu/drivers.h"
#include "strider/ops/nn/movement.h"
#include "strider/profiler/scope.h"

namespace strider::nn {
namespace {

using internal::LoopNest;

// Small enough that no sum with a valid size overflows.
constexpr int64_t kMaxAmount = int64_t{1} << 56;

int64_t Added(int64_t amount) { return std::max<int64_t>(amount, 0); }
int64_t Cropped(int64_t amount) { return std::max<int64_t>(-amount, 0); }

// Padding that repeats the data from `source` on, in steps of `direction`.
struct Run {
  int64_t source;
  int64_t direction;
  int64_t length;
};

// The longest run that starts at `position`, outside data that spans [0, size).
Run RunAt(PadMode mode, int64_t position, int64_t size) {
  if (mode == PadMode::kConstant) return {0, 0, kMaxAmount};
  if (mode == PadMode::kEdge || size == 1) {
    return {position < 0 ? 0 : size - 1, 0, kMaxAmount};
  }
  const int64_t period = mode == PadMode::kWrap ? size : 2 * (size - 1);
  const int64_t phase = (position % period + period) % period;
  if (phase < size) return {phase, 1, size - phase};
  return {period - phase, -1, period - phase};
}

// Grows the part of the output that is filled, one axis at a time.
class Padder {
 public:
  // `filled` walks that part, which begins at `start`. `value` is the constant.
  Padder(Context& context, PadMode mode, const void* value,
         int64_t element_size, LoopNest filled, std::byte* start)
      : context_(context),
        mode_(mode),
        value_(value),
        element_size_(element_size),
        filled_(std::move(filled)),
        start_(start) {
    for (internal::Loop& loop : filled_) {
      loop.step[1] = mode == PadMode::kConstant ? 0 : loop.step[0];
    }
  }

  absl::Status Grow(int axis, int64_t before, int64_t after) {
    internal::Loop& loop = filled_[axis];
    STRIDER_RETURN_IF_ERROR(Fill(axis, -before, 0));
    STRIDER_RETURN_IF_ERROR(Fill(axis, loop.size, loop.size + after));
    start_ -= before * loop.step[0] * element_size_;
    loop.size += before + after;
    return absl::OkStatus();
  }

 private:
  absl::Status Fill(int axis, int64_t position, int64_t end) {
    const internal::Loop& loop = filled_[axis];
    const int64_t step_bytes = loop.step[0] * element_size_;
    LoopNest slab = filled_;
    for (; position < end; position += slab[axis].size) {
      const Run run = RunAt(mode_, position, loop.size);
      slab[axis].size = std::min(run.length, end - position);
      slab[axis].step[1] = run.direction * loop.step[0];
      const void* from = mode_ == PadMode::kConstant
                             ? value_
                             : start_ + run.source * step_bytes;
      STRIDER_RETURN_IF_ERROR(RunCopy(context_, "pad", element_size_, from,
                                      start_ + position * step_bytes, slab));
    }
    return absl::OkStatus();
  }

  Context& context_;
  const PadMode mode_;
  const void* const value_;
  const int64_t element_size_;
  LoopNest filled_;
  std::byte* start_;
};

}  // namespace

absl::StatusOr<Shape> PaddedShape(const Shape& input,
                                  const PadOptions& options) {
  STRIDER_ASSIGN_OR_RETURN(Shape output, ValidShape("input", input));
  if (options.before.size() != input.dims().size() ||
      options.after.size() != input.dims().size()) {
    return Invalid("padding has ", options.before.size(), " and ",
                   options.after.size(),
                   " amounts but must have one for each axis of shape ", input);
  }
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t before = options.before[axis];
    const int64_t after = options.after[axis];
    const auto refuse = [&](const char* reason) {
      return Invalid("padding ", before, " and ", after, " of axis ", axis,
                     " of shape ", input, " ", reason);
    };
    if (std::min(before, after) < -kMaxAmount ||
        std::max(before, after) > kMaxAmount) {
      return refuse("is beyond 2^56");
    }
    const int64_t kept = input[axis] - Cropped(before) - Cropped(after);
    if (kept < 0) return refuse("crops more than there is");
    output[axis] += before + after;
    if (kept == 0 && output[axis] > 0 && options.mode != PadMode::kConstant) {
      return refuse("has no element to repeat");
    }
  }
  return ValidShape("output", output);
}

absl::Status Pad(Context& context, const PadOptions& options,
                 const ConstTensorView& input, const TensorView& output) {
  const Shape& shape = input.shape();
  STRIDER_RETURN_IF_ERROR(
      internal::CheckMove(input, output, PaddedShape(shape, options)));
  if (options.value) {
    STRIDER_RETURN_IF_ERROR(
        CheckApart("value", *options.value, output, input.dtype()));
    if (options.value->shape().num_elements() != 1) {
      return Invalid("value has shape ", options.value->shape(),
                     " but must have one element");
    }
  }
  profiler::Scope scope("pad", profiler::Category::kOperator);
  scope.AddInput(input);
  if (output.shape().num_elements() == 0) return absl::OkStatus();

  LoopNest kept = internal::LoopsOver(shape);
  SetSteps(kept, 0, output);
  SetSteps(kept, 1, input);
  internal::Offsets start;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t before = options.before[axis];
    kept[axis].size -= Cropped(before) + Cropped(options.after[axis]);
    start.of[0] += Added(before) * kept[axis].step[0];
    start.of[1] += Cropped(before) * kept[axis].step[1];
  }
  const int64_t size = SizeOf(input.dtype());
  auto* to = static_cast<std::byte*>(output.raw_data()) + start.of[0] * size;
  if (Turns(kept) > 0) {
    const auto* from = static_cast<const std::byte*>(input.raw_data());
    STRIDER_RETURN_IF_ERROR(
        RunCopy(context, "pad", size, from + start.of[1] * size, to, kept));
  }
  const int64_t zero = 0;
  Padder padder(context, options.mode,
                options.value ? options.value->raw_data() : &zero, size, kept,
                to);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    STRIDER_RETURN_IF_ERROR(padder.Grow(axis, Added(options.before[axis]),
                                        Added(options.after[axis])));
  }
  return absl::OkStatus();
}

}  // namespace strider::nn
