#include <algorithm>

#include "absl/strings/str_cat.h"
#include "strider/core/arithmetic.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/profiler/scope.h"
#include "strider/quant/nn/kernels.h"
#include "strider/quant/nn/nn.h"
#include "strider/quant/qparams_checks.h"

namespace strider::int8 {
namespace {

using internal::CheckQuantized;
using internal::QuantizedMin;

constexpr int64_t kTaskElements = int64_t{1} << 14;

// The windows along the height or the width.
struct Axis {
  struct Taps {
    int64_t first;
    int64_t inside;
    int64_t with_padding;
  };

  Taps At(int64_t index) const {
    const int64_t start = index * stride - before;
    if (start >= 0 && start + (kernel - 1) * dilation < size) {
      return {start, kernel, kernel};
    }
    const auto below = [&](int64_t limit) {
      return std::min(kernel,
                      CeilDiv(std::max<int64_t>(0, limit - start), dilation));
    };
    const int64_t inside = below(size) - below(0);
    return {inside == 0 ? 0 : start + below(0) * dilation, inside,
            below(size + after)};
  }

  // No two taps are further apart than the input is long.
  int64_t TapDistance() const { return std::min(dilation, size); }

  int64_t size;
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t before;
  int64_t after;
};

absl::Status CheckPool(const nn::PoolOptions& options,
                       const QuantizedInput& input,
                       const QuantizedOutput& output) {
  const ConstTensorView& from = input.values;
  const TensorView& to = output.values;
  STRIDER_RETURN_IF_ERROR(CheckQuantized("input", from, input.params));
  STRIDER_RETURN_IF_ERROR(CheckQuantized("output", to, output.params));
  STRIDER_RETURN_IF_ERROR(CheckDisjoint("input", from, "output", to));
  if (options.padding.same) {
    return absl::InvalidArgumentError(
        "padding is `same` but must be in numbers for int8 pooling");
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

  const Padding& pad = options.padding;
  const Axis y = {from[2],
                  options.kernel.height,
                  options.stride.height,
                  options.dilation.height,
                  pad.top,
                  pad.bottom};
  const Axis x = {from[3],
                  options.kernel.width,
                  options.stride.width,
                  options.dilation.width,
                  pad.left,
                  pad.right};
  // Contiguous planes are so many images of one channel.
  const int64_t channels =
      input.values.layout() == Layout::kChannelsLast ? from[1] : 1;
  const int64_t row_bytes = to[3] * channels;
  const int64_t rows = to.num_elements() / row_bytes;
  const int64_t task_rows = CeilDiv(kTaskElements, row_bytes);
  const WindowArgs common = {
      .channels = channels,
      .row_step = y.TapDistance() * x.size * channels,
      .column_step = x.TapDistance() * channels,
      .input_coding = CodingOf(input.params.scale, input.params.zero_point,
                               QuantizedMin(input.values.dtype())),
      .output_coding = CodingOf(output.params.scale, output.params.zero_point,
                                QuantizedMin(output.values.dtype()))};
  const auto pool_row = [&](int64_t row) {
    const Axis::Taps down = y.At(row % to[2]);
    const auto* line = static_cast<const uint8_t*>(input.values.raw_data()) +
                       (row / to[2] * y.size + down.first) * x.size * channels;
    WindowArgs args = common;
    args.rows = down.inside;
    args.output =
        static_cast<uint8_t*>(output.values.raw_data()) + row * row_bytes;
    for (int64_t column = 0; column < to[3]; ++column) {
      const Axis::Taps across = x.At(column);
      args.corner = line + across.first * channels;
      args.columns = across.inside;
      args.divisor = static_cast<float>(std::max<int64_t>(
          1, options.count_include_pad ? down.with_padding * across.with_padding
                                       : down.inside * across.inside));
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
    return absl::InvalidArgumentError(
        absl::StrCat("the window is ", height, "x", width,
                     " but must hold at most ", kMaxAveraged, " elements"));
  }
  return Pool(context, "quantized::average_pool",
              KernelsFor<Kernels>(context.isa()).average, options, input,
              output);
}

}  // namespace strider::int8
