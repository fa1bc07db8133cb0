// Pooling and means.

#include "strider/ops/nn/pool.h"

#include <algorithm>
#include <numeric>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/table.h"
#include "strider/model/operators/window.h"
#include "strider/model/program/traits.h"
#include "strider/ops/nn/reduce.h"

namespace strider::model {
namespace {

template <bool kMax>
absl::StatusOr<Step> BindPool(Call& call) {
  const DType dtype = call.type(0).dtype;
  if (dtype != DType::kFloat32 && !IsByte(dtype)) {
    return Unsupported(dtype, " input");
  }
  STRIDER_ASSIGN_OR_RETURN(const nn::PoolOptions options,
                           ReadPoolOptions(call));
  call.Ignore("storage_order");  // It concerns the indices, which are refused.
  STRIDER_ASSIGN_OR_RETURN(const Shape output,
                           nn::PoolOutputShape(options, call.shape(0)));
  STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
  const int64_t taps = options.kernel.height * options.kernel.width;
  return Step{op::Pool{kMax, options},
              {{dtype, output}},
              {.flops = SaturatingProduct(output.num_elements(),
                                          kMax ? taps - 1 : taps)}};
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
  if (input.rank() != 4) return Unsupported("rank ", input.rank());
  if (input[2] < 1 || input[3] < 1) {
    return Invalid("input ", input, " has no pixels");
  }
  return Step{op::AdaptivePool{.is_max = true},
              {{DType::kFloat32, {input[0], input[1], 1, 1}}},
              {.flops = input.num_elements() - input[0] * input[1]}};
}

absl::StatusOr<Step> MeanOver(Integers axes, const Shape& input,
                              bool keep_dims) {
  STRIDER_ASSIGN_OR_RETURN(const Shape output,
                           nn::ReducedShape(input, axes, keep_dims));
  for (int64_t& axis : axes) axis += axis < 0 ? input.rank() : 0;
  std::ranges::sort(axes);
  return Step{op::Mean{std::move(axes)},
              {{DType::kFloat32, output}},
              {.flops = input.num_elements()}};
}

Integers AxesFrom(int first, const Shape& shape) {
  Integers axes(shape.rank() - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

absl::StatusOr<Step> BindGlobalAveragePool(Call& call) {
  const Shape& input = call.shape(0);
  if (input.rank() < 3) return Invalid("input ", input, " has no axes to pool");
  return MeanOver(AxesFrom(2, input), input, /*keep_dims=*/true);
}

absl::StatusOr<Step> BindReduceMean(Call& call) {
  STRIDER_ASSIGN_OR_RETURN(Integers axes, call.List("axes", 1, Integers{}));
  const bool none_means_all = call.Int("noop_with_empty_axes", 0) == 0;
  if (axes.empty() && none_means_all) axes = AxesFrom(0, call.shape(0));
  return MeanOver(axes, call.shape(0), call.Int("keepdims", 1) != 0);
}

constexpr Operator kOperators[] = {
    {"AdaptiveAveragePool", BindAdaptiveAveragePool},
    {"AveragePool", BindPool<false>},
    {"GlobalAveragePool", BindGlobalAveragePool},
    {"GlobalMaxPool", BindGlobalMaxPool},
    {.name = "MaxPool", .bind = BindPool<true>, .float_inputs = 0},
    {.name = "ReduceMean",
     .bind = BindReduceMean,
     .max_inputs = 2,
     .float_inputs = 1},
};

}  // namespace

absl::Span<const Operator> PoolOperators() { return kOperators; }

}  // namespace strider::model
