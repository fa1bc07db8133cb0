#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "strider/core/arithmetic.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/profiler/scope.h"
#include "strider/quant/nn/kernels.h"
#include "strider/quant/nn/nn.h"
#include "strider/quant/qparams_checks.h"

namespace strider::int8 {
namespace {

using internal::CheckQuantized;
using internal::CheckShape;

// A task's weights stay in the L2 cache while it goes through its rows.
constexpr int64_t kTaskPanels = 8;
constexpr int64_t kTaskRows = 16;

// Fills PanelArgs::inputs, and returns their sum.
int32_t Widen(const uint8_t* row, int64_t depth, const Coding& coding,
              int16_t* inputs) {
  constexpr int kPlace[] = {0, 2, 1, 3};
  int32_t sum = 0;
  for (int64_t i = 0; i < RoundUp(depth, 4); ++i) {
    const int32_t x =
        i < depth ? (row[i] ^ coding.flip) - coding.zero_point : 0;
    inputs[i - i % 4 + kPlace[i % 4]] = static_cast<int16_t>(x);
    sum += x;
  }
  return sum;
}

}  // namespace

absl::StatusOr<Linear> Linear::Create(
    const ConstTensorView& weights, const Quantization& quantization,
    const std::optional<ConstTensorView>& bias) {
  STRIDER_RETURN_IF_ERROR(CheckView("weights", weights, DType::kInt8));
  const Shape& shape = weights.shape();
  if (shape.rank() != 2 || shape.num_elements() == 0 || shape[1] > kMaxDepth ||
      internal::ChannelAxis(quantization, shape) != 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "weights are ", shape.ToString(), " but must be a matrix of 1 to ",
        kMaxDepth, " columns, quantized per tensor or by row"));
  }
  STRIDER_RETURN_IF_ERROR(CheckQuantized("weight", weights, quantization));
  if (bias) {
    STRIDER_RETURN_IF_ERROR(CheckView("bias", *bias, DType::kFloat32));
    STRIDER_RETURN_IF_ERROR(CheckShape("bias", bias->shape(), {shape[0]}));
  }
  Linear linear;
  const int64_t features = linear.features_ = shape[0];
  const int64_t depth = linear.depth_ = shape[1];
  const int64_t panels = CeilDiv(features, kPanelFeatures);
  const int64_t panel_bytes = RoundUp(depth, 4) * kPanelFeatures;
  STRIDER_ASSIGN_OR_RETURN(linear.weights_,
                           Buffer::Allocate(panels * panel_bytes));
  STRIDER_ASSIGN_OR_RETURN(linear.panels_,
                           Buffer::Allocate(panels * int64_t{sizeof(Panel)}));
  std::memset(linear.weights_.data(), 0, linear.weights_.size());
  std::memset(linear.panels_.data(), 0, linear.panels_.size());
  for (int64_t f = 0; f < features; ++f) {
    const int64_t lane = f % kPanelFeatures;
    const QParams& params = quantization.params[quantization.axis ? f : 0];
    Panel& panel = linear.panels_.data<Panel>()[f / kPanelFeatures];
    panel.scales[lane] = params.scale;
    panel.zero_points[lane] = params.zero_point;
    if (bias) panel.bias[lane] = bias->data<float>()[f];
    const int8_t* from = weights.data<int8_t>() + f * depth;
    int8_t* to = linear.weights_.data<int8_t>() +
                 f / kPanelFeatures * panel_bytes + 4 * lane;
    for (int64_t i = 0; i < depth; ++i) {
      to[(i - i % 4) * kPanelFeatures + i % 4] = from[i];
    }
  }
  return linear;
}

absl::Status Linear::Run(Context& context, const QuantizedInput& input,
                         const TensorView& output) const {
  const ConstTensorView& values = input.values;
  STRIDER_RETURN_IF_ERROR(CheckQuantized("input", values, input.params));
  STRIDER_RETURN_IF_ERROR(CheckView("output", output, DType::kFloat32));
  const int64_t rows = values.shape().rank() > 0 ? values.shape()[0] : 1;
  STRIDER_RETURN_IF_ERROR(CheckShape("input", values.shape(), {rows, depth_}));
  STRIDER_RETURN_IF_ERROR(
      CheckShape("output", output.shape(), {rows, features_}));
  STRIDER_RETURN_IF_ERROR(CheckDisjoint("input", values, "output", output));
  profiler::Scope scope("quantized::linear", profiler::Category::kOperator);
  scope.AddInput(values);

  const Coding coding = CodingOf(input.params.scale, input.params.zero_point,
                                 internal::QuantizedMin(values.dtype()));
  const auto kernel = KernelsFor<Kernels>(context.isa()).product;
  const int64_t quads = CeilDiv(depth_, 4);
  const int64_t task_features = kTaskPanels * kPanelFeatures;
  const int64_t across = CeilDiv(features_, task_features);
  const auto multiply = [&](int64_t row, int64_t first, int16_t* inputs) {
    const int32_t sum =
        Widen(static_cast<const uint8_t*>(values.raw_data()) + row * depth_,
              depth_, coding, inputs);
    const int64_t end = std::min(features_, first + task_features);
    for (int64_t f = first; f < end; f += kPanelFeatures) {
      float results[kPanelFeatures];
      kernel({.inputs = inputs,
              .input_sum = sum,
              .input_scale = coding.scale,
              .quads = quads,
              .weights = weights_.data<int8_t>() + f * 4 * quads,
              .panel = panels_.data<Panel>() + f / kPanelFeatures,
              .output = results});
      std::copy_n(results, std::min(kPanelFeatures, end - f),
                  output.data<float>() + row * features_ + f);
    }
  };
  return context.ParallelFor(
      {.name = "quantized::linear",
       .tasks = CeilDiv(rows, kTaskRows) * across,
       .scratch_bytes = 4 * quads * int64_t{sizeof(int16_t)}},
      [&](int64_t task, std::byte* scratch) {
        const int64_t top = task / across * kTaskRows;
        for (int64_t row = top; row < std::min(rows, top + kTaskRows); ++row) {
          multiply(row, task % across * task_features,
                   reinterpret_cast<int16_t*>(scratch));
        }
      });
}

}  // namespace strider::int8
