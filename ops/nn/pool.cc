#include "strider/ops/nn/pool.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "strider/core/arithmetic.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/ops/nn/cpu/loop_nest.h"
#include "strider/ops/nn/cpu/pool_axis.h"
#include "strider/ops/nn/reduce.h"
#include "strider/profiler/scope.h"

namespace strider::nn {
namespace {

using internal::PoolAxis;
using internal::PoolKernel;
using internal::PoolKernels;
using internal::PoolWindow;

// With this bound on each option, no sum or product of two overflows.
constexpr int64_t kMaxOption = std::numeric_limits<int32_t>::max();

// The most output pixels of a row that one task takes.
constexpr int64_t kTaskColumns = 128;

struct PoolGeometry {
  PoolAxis y;
  PoolAxis x;
};

absl::Status CheckImage(const char* role, const Shape& shape) {
  STRIDER_RETURN_IF_ERROR(internal::ValidShape(role, shape).status());
  if (shape.rank() == 4 && shape[2] > 0 && shape[3] > 0) {
    return absl::OkStatus();
  }
  return Invalid(role, " has shape ", shape.ToString(),
                 " but must be NxCxHxW with at least one pixel");
}

// Checks the axis, and fills in what follows from the options.
absl::Status Resolve(const char* name, const PoolOptions& options,
                     PoolAxis& axis) {
  for (const auto& [option, value, min] :
       {std::tuple{"kernel", axis.kernel, 1},
        std::tuple{"stride", axis.stride, 1},
        std::tuple{"dilation", axis.dilation, 1},
        std::tuple{"padding before the", axis.before, 0},
        std::tuple{"padding after the", axis.after, 0}}) {
    if (value < min || value > kMaxOption) {
      return Invalid(option, " ", name, " is ", value, " but must be from ",
                     min, " to ", kMaxOption);
    }
  }
  const int64_t span = (axis.kernel - 1) * axis.dilation + 1;
  if (options.padding.same) {
    if (axis.before + axis.after != 0) {
      return Invalid("padding of the ", name, " is ", axis.before, " and ",
                     axis.after, " but must be 0 with `same` padding");
    }
    axis.before = (span - 1) / 2;
    axis.after = span - 1 - axis.before;
  }
  const int64_t padded = axis.input + axis.before + axis.after;
  const int64_t room =
      padded - span + (options.ceil_mode ? axis.stride - 1 : 0);
  if (room < 0) {
    return Invalid("kernel ", name, " ", span,
                   axis.dilation > 1 ? " (dilated)" : "",
                   " is larger than the padded input ", name, " ", padded);
  }
  axis.output = room / axis.stride + 1;
  if (options.ceil_mode &&
      (axis.output - 1) * axis.stride >= axis.input + axis.before) {
    --axis.output;
  }
  axis.count_padding = options.count_include_pad;
  return absl::OkStatus();
}

absl::StatusOr<PoolGeometry> GeometryOf(const PoolOptions& options,
                                        const Shape& input) {
  STRIDER_RETURN_IF_ERROR(CheckImage("input", input));
  PoolGeometry geometry = {.y = {.input = input[2],
                                 .kernel = options.kernel.height,
                                 .stride = options.stride.height,
                                 .dilation = options.dilation.height,
                                 .before = options.padding.top,
                                 .after = options.padding.bottom},
                           .x = {.input = input[3],
                                 .kernel = options.kernel.width,
                                 .stride = options.stride.width,
                                 .dilation = options.dilation.width,
                                 .before = options.padding.left,
                                 .after = options.padding.right}};
  STRIDER_RETURN_IF_ERROR(Resolve("height", options, geometry.y));
  STRIDER_RETURN_IF_ERROR(Resolve("width", options, geometry.x));
  return geometry;
}

absl::StatusOr<PoolGeometry> AdaptiveGeometry(const Shape& input,
                                              const Shape& output) {
  STRIDER_RETURN_IF_ERROR(CheckImage("input", input));
  STRIDER_RETURN_IF_ERROR(CheckImage("output", output));
  return PoolGeometry{
      .y = {.input = input[2], .output = output[2], .adaptive = true},
      .x = {.input = input[3], .output = output[3], .adaptive = true}};
}

absl::Status Pool(Context& context, const char* name,
                  PoolKernel PoolKernels::*which,
                  const absl::StatusOr<PoolGeometry>& geometry,
                  const ConstTensorView& input, const TensorView& output) {
  STRIDER_RETURN_IF_ERROR(geometry.status());
  const PoolAxis& y = geometry->y;
  const PoolAxis& x = geometry->x;
  const int64_t batch = input.shape()[0];
  const int64_t channels = input.shape()[1];
  STRIDER_RETURN_IF_ERROR(internal::CheckApart("input", input, output));
  STRIDER_RETURN_IF_ERROR(internal::CheckShape(
      "output", output.shape(), {batch, channels, y.output, x.output}));
  profiler::Scope scope(name, profiler::Category::kOperator);
  scope.AddInput(input);
  if (!y.adaptive) {
    scope.AddArg("kernel_size", {y.kernel, x.kernel});
    scope.AddArg("stride", {y.stride, x.stride});
  }
  if (batch == 0 || channels == 0) return absl::OkStatus();

  int64_t from[4];
  int64_t to[4];
  for (int axis = 0; axis < 4; ++axis) {
    from[axis] = input.shape().Stride(axis, input.layout());
    to[axis] = output.shape().Stride(axis, output.layout());
  }
  const PoolKernel kernel = KernelsFor<PoolKernels>(context.isa()).*which;
  const int64_t rows = batch * y.output;
  const int64_t across = CeilDiv(x.output, kTaskColumns);
  const int64_t height = CeilDiv(internal::kTaskElements / 2,
                                 channels * std::min(x.output, kTaskColumns));
  return context.ParallelFor(
      {.name = name, .tasks = CeilDiv(rows, height) * across},
      [&](int64_t task, std::byte*) {
        const int64_t column = task % across * kTaskColumns;
        const int64_t pixels = std::min(kTaskColumns, x.output - column);
        PoolWindow windows[kTaskColumns];
        for (int64_t i = 0; i < pixels; ++i) {
          windows[i] = x.Window(column + i, from[3]);
        }
        const int64_t first = task / across * height;
        for (int64_t i = first; i < std::min(rows, first + height); ++i) {
          const int64_t image = i / y.output;
          const int64_t row = i % y.output;
          kernel({.input = input.data<float>() + image * from[0],
                  .output = output.data<float>() + image * to[0] + row * to[2] +
                            column * to[3],
                  .channels = channels,
                  .input_channel_step = from[1],
                  .output_channel_step = to[1],
                  .output_pixel_step = to[3],
                  .tap_step_y = y.TapStep(from[2]),
                  .tap_step_x = x.TapStep(from[3]),
                  .y = y.Window(row, from[2]),
                  .x = windows,
                  .pixels = pixels});
        }
      });
}

}  // namespace

absl::StatusOr<Shape> PoolOutputShape(const PoolOptions& options,
                                      const Shape& input) {
  STRIDER_ASSIGN_OR_RETURN(const PoolGeometry geometry,
                           GeometryOf(options, input));
  return internal::ValidShape(
      "output", {input[0], input[1], geometry.y.output, geometry.x.output});
}

absl::Status MaxPool(Context& context, const PoolOptions& options,
                     const ConstTensorView& input, const TensorView& output) {
  return Pool(context, "max_pool", &PoolKernels::max,
              GeometryOf(options, input.shape()), input, output);
}

absl::Status AveragePool(Context& context, const PoolOptions& options,
                         const ConstTensorView& input,
                         const TensorView& output) {
  return Pool(context, "average_pool", &PoolKernels::average,
              GeometryOf(options, input.shape()), input, output);
}

absl::Status AdaptiveAveragePool(Context& context, const ConstTensorView& input,
                                 const TensorView& output) {
  const auto geometry = AdaptiveGeometry(input.shape(), output.shape());
  // Mean shares one pixel among threads, and keeps long sums accurate.
  if (geometry.ok() && geometry->y.output == 1 && geometry->x.output == 1) {
    return Mean(context, {2, 3}, input, output);
  }
  return Pool(context, "adaptive_average_pool", &PoolKernels::average, geometry,
              input, output);
}

absl::Status AdaptiveMaxPool(Context& context, const ConstTensorView& input,
                             const TensorView& output) {
  return Pool(context, "adaptive_max_pool", &PoolKernels::max,
              AdaptiveGeometry(input.shape(), output.shape()), input, output);
}

}  // namespace strider::nn
