#include "strider/ops/nn/pool.h"

#include <algorithm>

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

using internal::AdaptiveGeometry;
using internal::GeometryOf;
using internal::PoolAxis;
using internal::PoolGeometry;
using internal::PoolKernel;
using internal::PoolKernels;
using internal::PoolWindow;

// The most output pixels of a row that one task takes.
constexpr int64_t kTaskColumns = 128;

absl::Status Pool(Context& context, const char* name,
                  PoolKernel PoolKernels::*which,
                  const absl::StatusOr<PoolGeometry>& geometry,
                  const ConstTensorView& input, const TensorView& output) {
  STRIDER_RETURN_IF_ERROR(geometry.status());
  const PoolAxis& y = geometry->y;
  const PoolAxis& x = geometry->x;
  const int64_t batch = input.shape()[0];
  const int64_t channels = input.shape()[1];
  STRIDER_RETURN_IF_ERROR(CheckApart("input", input, output));
  STRIDER_RETURN_IF_ERROR(CheckShape("output", output.shape(),
                                     {batch, channels, y.output, x.output}));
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
  const bool planar = from[3] == 1 && to[3] == 1 && !x.adaptive;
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
        int64_t most_taps = 0;
        for (int64_t i = 0; i < pixels; ++i) {
          windows[i] = x.Window(column + i, from[3]);
          most_taps = std::max(most_taps, windows[i].taps);
        }
        const auto is_whole = [&](const PoolWindow& window) {
          return planar && window.taps == x.kernel;
        };
        PoolWindow* regular = std::find_if(windows, windows + pixels, is_whole);
        PoolWindow* rest =
            std::find_if_not(regular, windows + pixels, is_whole);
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
                  .pixels = pixels,
                  .most_taps_x = most_taps,
                  .regular_begin = regular - windows,
                  .regular_end = rest - windows,
                  .stride = x.stride});
        }
      });
}

}  // namespace

absl::StatusOr<Shape> PoolOutputShape(const PoolOptions& options,
                                      const Shape& input) {
  STRIDER_ASSIGN_OR_RETURN(const PoolGeometry geometry,
                           GeometryOf(options, input));
  return ValidShape("output",
                    {input[0], input[1], geometry.y.output, geometry.x.output});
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
