#include <algorithm>

#include "strider/core/arithmetic.h"
#include "strider/core/errors.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/ops/nn/cpu/pool_axis.h"
#include "strider/profiler/scope.h"
#include "strider/quant/nn/kernels.h"
#include "strider/quant/nn/nn.h"
#include "strider/quant/qparams_checks.h"

namespace strider::int8 {
namespace {

using internal::CheckQuantized;
using internal::PoolAxis;
using internal::PoolWindow;
using internal::QuantizedMin;

constexpr int64_t kTaskElements = int64_t{1} << 14;

absl::Status CheckPool(const nn::PoolOptions& options,
                       const QuantizedInput& input,
                       const QuantizedOutput& output) {
  const ConstTensorView& from = input.values;
  const TensorView& to = output.values;
  STRIDER_RETURN_IF_ERROR(CheckQuantized("input", from, input.params));
  STRIDER_RETURN_IF_ERROR(CheckQuantized("output", to, output.params));
  STRIDER_RETURN_IF_ERROR(CheckDisjoint("input", from, "output", to));
  if (options.padding.same) {
    return Invalid("padding is `same` but must be in numbers for int8 pooling");
  }
  STRIDER_ASSIGN_OR_RETURN(const Shape shape,
                           nn::PoolOutputShape(options, from.shape()));
  return CheckSameArrangement(
      "output", to, "the pooled input",
      {to.raw_data(), to.dtype(), shape, from.layout()});
}

absl::Status Pool(Context& context, const char* name,
                  void (*kernel)(const WindowArgs&),
                  const nn::PoolOptions& options, const QuantizedInput& input,
                  const QuantizedOutput& output) {
  STRIDER_RETURN_IF_ERROR(CheckPool(options, input, output));
  profiler::Scope scope(name, profiler::Category::kOperator);
  scope.AddInput(input.values);
  const Shape& from = input.values.shape();
  const Shape& to = output.values.shape();
  if (to.num_elements() == 0) return absl::OkStatus();

  const internal::PoolGeometry geometry = *internal::GeometryOf(options, from);
  const PoolAxis& y = geometry.y;
  const PoolAxis& x = geometry.x;
  // Contiguous planes are so many images of one channel.
  const int64_t channels =
      input.values.layout() == Layout::kChannelsLast ? from[1] : 1;
  const int64_t input_row_bytes = x.input * channels;
  const int64_t row_bytes = x.output * channels;
  const int64_t rows = to.num_elements() / row_bytes;
  const int64_t task_rows = CeilDiv(kTaskElements, row_bytes);
  const WindowArgs common = {
      .channels = channels,
      .row_step = y.TapStep(input_row_bytes),
      .column_step = x.TapStep(channels),
      .input_coding = CodingOf(input.params.scale, input.params.zero_point,
                               QuantizedMin(input.values.dtype())),
      .output_coding = CodingOf(output.params.scale, output.params.zero_point,
                                QuantizedMin(output.values.dtype()))};
  const auto pool_row = [&](int64_t row) {
    const PoolWindow down = y.Window(row % y.output, input_row_bytes);
    const auto* line = static_cast<const uint8_t*>(input.values.raw_data()) +
                       row / y.output * y.input * input_row_bytes + down.offset;
    WindowArgs args = common;
    args.rows = down.taps;
    args.output =
        static_cast<uint8_t*>(output.values.raw_data()) + row * row_bytes;
    for (int64_t column = 0; column < x.output; ++column) {
      const PoolWindow across = x.Window(column, channels);
      args.corner = line + across.offset;
      args.columns = across.taps;
      args.divisor = static_cast<float>(
          std::max<int64_t>(1, down.counted * across.counted));
      kernel(args);
      args.output += channels;
    }
  };
  return context.ParallelFor(
      {.name = name, .tasks = CeilDiv(rows, task_rows)},
      [&](int64_t task, std::byte* /*scratch*/) {
        const int64_t end = std::min(rows, (task + 1) * task_rows);
        for (int64_t row = task * task_rows; row < end; ++row) pool_row(row);
      });
}

}  // namespace

absl::Status MaxPool(Context& context, const nn::PoolOptions& options,
                     const ConstTensorView& input, const TensorView& output) {
  STRIDER_RETURN_IF_ERROR(CheckView("output", output, input.dtype()));
  return Pool(context, "quantized::max_pool",
              KernelsFor<Kernels>(context.isa()).maximum, options, {input},
              {output});
}

absl::Status AveragePool(Context& context, const nn::PoolOptions& options,
                         const QuantizedInput& input,
                         const QuantizedOutput& output) {
  const auto [height, width] = options.kernel;
  if (width > 0 && height > kMaxAveraged / width) {
    return Invalid("the window is ", height, "x", width,
                   " but must hold at most ", kMaxAveraged, " elements");
  }
  return Pool(context, "quantized::average_pool",
              KernelsFor<Kernels>(context.isa()).average, options, input,
              output);
}

}  // namespace strider::int8
