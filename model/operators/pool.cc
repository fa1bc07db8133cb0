// Pooling. In one and three dimensions it is made of pooling in two.

#include "strider/ops/nn/pool.h"

#include <numeric>
#include <utility>
#include <vector>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/table.h"
#include "strider/model/operators/window.h"
#include "strider/model/program/traits.h"

namespace strider::model {
namespace {

class Pooling {
 public:
  Pooling(Call& call, bool is_max, Windows windows)
      : call_(call),
        is_max_(is_max),
        windows_(std::move(windows)),
        ceil_mode_(call.Flag("ceil_mode")),
        counts_padding_(call.Flag("count_include_pad")) {}

  // Along the axes of the window numbered `y` and `x`. -1 stands for none.
  absl::StatusOr<Step> Along(int y, int x, const Shape& input) const {
    const auto axis = [&](int i) {
      return i < 0 ? ConvAxis{} : windows_.axes[i];
    };
    const auto size = [&](int i) { return i < 0 ? 1 : windows_.kernel[i]; };
    const ConvAxis a = axis(y);
    const ConvAxis b = axis(x);
    const nn::PoolOptions options = {
        .kernel = {size(y), size(x)},
        .stride = {a.stride, b.stride},
        .padding = {a.pad_before, a.pad_after, b.pad_before, b.pad_after},
        .dilation = {a.dilation, b.dilation},
        .ceil_mode = ceil_mode_,
        .count_include_pad = counts_padding_};
    STRIDER_ASSIGN_OR_RETURN(const Shape output,
                             nn::PoolOutputShape(options, input));
    STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
    return Step{op::Pool{is_max_, options},
                {{call_.dtype(0), output}},
                {.flops = Flops(output, size(y) * size(x))}};
  }

  absl::StatusOr<ValueId> InOneDimension(Expansion& e) const {
    const Shape& in = call_.shape(0);
    const Shape image = {in[0], in[1], 1, in[2]};
    STRIDER_ASSIGN_OR_RETURN(const Step step, Along(-1, 0, image));
    return e.Reshape(e.Emit(step, {e.Reshape(e.Input(0), image)})[0],
                     {in[0], in[1], step.output_types[0].shape[3]});
  }

  // Each slice, and then across them. Channels-last, all else here is a view.
  absl::StatusOr<ValueId> InThreeDimensions(Expansion& e) const {
    const Shape& in = call_.shape(0);
    STRIDER_ASSIGN_OR_RETURN(const Step slices,
                             Along(1, 2, {in[0] * in[2], in[1], in[3], in[4]}));
    const Shape& out = slices.output_types[0].shape;
    STRIDER_ASSIGN_OR_RETURN(
        const Step across,
        Along(0, -1, {in[0], in[1], in[2], out[2] * out[3]}));
    ValueId x = e.Reshape(e.Transpose(e.Input(0), {0, 2, 3, 4, 1}),
                          {out[0], in[3], in[4], in[1]});
    x = e.Emit(slices, {e.Transpose(x, {0, 3, 1, 2})})[0];
    x = e.Reshape(e.Transpose(x, {0, 2, 3, 1}),
                  {in[0], in[2], out[2] * out[3], in[1]});
    x = e.Emit(across, {e.Transpose(x, {0, 3, 1, 2})})[0];
    return e.Reshape(
        x, {in[0], in[1], across.output_types[0].shape[2], out[2], out[3]});
  }

  int64_t Flops(const Shape& output, int64_t taps) const {
    return SaturatingProduct(output.num_elements(), is_max_ ? taps - 1 : taps);
  }

 private:
  const Call& call_;
  const bool is_max_;
  const Windows windows_;
  const bool ceil_mode_;
  const bool counts_padding_;
};

template <bool kMax>
absl::StatusOr<Step> BindPool(Call& call) {
  const auto& [dtype, input] = call.type(0);
  if (dtype != DType::kFloat32 && !IsByte(dtype)) {
    return Unsupported(dtype, " input");
  }
  STRIDER_ASSIGN_OR_RETURN(const Windows windows, ReadWindows(call));
  const Pooling pooling(call, kMax, windows);
  const bool column_major = call.Flag("storage_order");
  const bool wants_indices = kMax && call.HasOutput(1);
  if (input.rank() == 4 && !wants_indices) return pooling.Along(0, 1, input);

  Expansion e(call);
  std::vector<ValueId> results = {kNoValue};
  if (input.rank() == 4) {
    STRIDER_ASSIGN_OR_RETURN(const Step step, pooling.Along(0, 1, input));
    results = e.Emit(step, {e.Input(0)});
  } else {
    STRIDER_ASSIGN_OR_RETURN(results[0], input.rank() == 3
                                             ? pooling.InOneDimension(e)
                                             : pooling.InThreeDimensions(e));
  }
  const Shape output = e.ShapeOf(results[0]);
  if (wants_indices) {
    results.push_back(
        e.Emit({op::MaxPoolIndices{windows.kernel, windows.axes, column_major},
                {{DType::kInt64, output}}},
               {e.Input(0)})[0]);
  }
  STRIDER_ASSIGN_OR_RETURN(Step step, e.Finish(results));
  step.cost.flops = pooling.Flops(
      output, std::accumulate(windows.kernel.begin(), windows.kernel.end(),
                              int64_t{1}, SaturatingProduct));
  return step;
}

// Not one of ONNX's: torch.nn.AdaptiveAvgPool2d.
absl::StatusOr<Step> BindAdaptiveAveragePool(Call& call) {
  const Shape& input = call.shape(0);
  STRIDER_ASSIGN_OR_RETURN(const Integers size, call.List("output_size", 1));
  if (input.rank() != 4 || input[2] < 1 || input[3] < 1 || size.size() != 2 ||
      size[0] < 1 || size[1] < 1) {
    return Invalid("cannot pool ", input, " to ", Shape(size));
  }
  // Neighbouring windows share an element unless they meet on a boundary.
  const auto taps = [](int64_t in, int64_t out) {
    return in + out - std::gcd(in, out);
  };
  const Shape output = {input[0], input[1], size[0], size[1]};
  STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
  const int64_t image =
      SaturatingProduct(taps(input[2], size[0]), taps(input[3], size[1]));
  return Step{op::AdaptivePool{.is_max = false},
              {{DType::kFloat32, output}},
              {.flops = SaturatingProduct(input[0] * input[1], image)}};
}

absl::StatusOr<Step> BindGlobalMaxPool(Call& call) {
  const Shape& input = call.shape(0);
  if (input.rank() < 3 || SizeOfAxes(input, 2, input.rank()) == 0) {
    return Invalid("input ", input, " has no pixels");
  }
  Step step = {op::AdaptivePool{.is_max = true},
               {{DType::kFloat32, {input[0], input[1], 1, 1}}},
               {.flops = input.num_elements() - input[0] * input[1]}};
  if (input.rank() == 4) return step;
  Expansion e(call);
  const ValueId image = e.Reshape(
      e.Input(0), {input[0], input[1], 1, SizeOfAxes(input, 2, input.rank())});
  Shape output = input;
  for (int i = 2; i < input.rank(); ++i) output[i] = 1;
  return e.Finish({e.Reshape(e.Emit(step, {image})[0], output)});
}

constexpr Operator kOperators[] = {
    {"AdaptiveAveragePool", BindAdaptiveAveragePool},
    {"AveragePool", BindPool<false>},
    {"GlobalMaxPool", BindGlobalMaxPool},
    {.name = "MaxPool", .bind = BindPool<true>, .float_inputs = 0},
};

}  // namespace

absl::Span<const Operator> PoolOperators() { return kOperators; }

}  // namespace strider::model
