#include <algorithm>
#include <cstring>
#include <numeric>

#include "strider/core/arithmetic.h"
#include "strider/core/errors.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/ops/cpu/epilogue_setup.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/profiler/scope.h"
#include "strider/quant/cpu/kernels.h"
#include "strider/quant/nn/nn.h"
#include "strider/quant/qparams_checks.h"

namespace strider::int8 {
namespace {

using internal::CheckQuantized;
using internal::kLaneBytes;
using internal::kMatMulPanelWidth;
using internal::MakeChannelArray;

// A task's weights stay in the L2 cache while it goes through its rows.
constexpr int64_t kTaskFeatures = 8 * kMatMulPanelWidth;
constexpr int64_t kTaskRows = 16;

// Copies a row as `flip` makes it, and returns its sum as `unsigned_flip` does.
int32_t Stage(const uint8_t* row, int64_t depth, uint8_t unsigned_flip,
              uint8_t flip, uint8_t* to) {
  int32_t sum = 0;
  for (int64_t i = 0; i < depth; ++i) {
    sum += row[i] ^ unsigned_flip;
    to[i] = row[i] ^ flip;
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
    return Invalid("weights are ", shape, " but must be a matrix of 1 to ",
                   kMaxDepth, " columns, quantized per tensor or by row");
  }
  STRIDER_RETURN_IF_ERROR(CheckQuantized("weight", weights, quantization));
  if (bias) {
    STRIDER_RETURN_IF_ERROR(CheckView("bias", *bias, DType::kFloat32));
    STRIDER_RETURN_IF_ERROR(CheckShape("bias", bias->shape(), {shape[0]}));
  }
  Linear linear;
  const int64_t features = linear.features_ = shape[0];
  const int64_t depth = linear.depth_ = shape[1];
  const int64_t k_steps = CeilDiv(depth, kLaneBytes);
  const int64_t panel_bytes = k_steps * kLaneBytes * kMatMulPanelWidth;
  STRIDER_ASSIGN_OR_RETURN(
      linear.weights_,
      Buffer::Allocate(CeilDiv(features, kMatMulPanelWidth) * panel_bytes));
  std::memset(linear.weights_.data(), 0, linear.weights_.size());
  const auto row = [&](int64_t f) {
    return weights.data<int8_t>() + f * depth;
  };
  for (int64_t f = 0; f < features; ++f) {
    const int8_t* from = row(f);
    int8_t* to = linear.weights_.data<int8_t>() +
                 f / kMatMulPanelWidth * panel_bytes +
                 f % kMatMulPanelWidth * kLaneBytes;
    for (int64_t i = 0; i < depth; ++i)
      to[(i - i % kLaneBytes) * kMatMulPanelWidth + i % kLaneBytes] = from[i];
  }
  // Makes one of the arrays of `linear`.
  const auto fill = [](Buffer& array, int64_t size,
                       auto value) -> absl::Status {
    STRIDER_ASSIGN_OR_RETURN(array,
                             MakeChannelArray<decltype(value(0))>(size, value));
    return absl::OkStatus();
  };
  const auto params = [&](int64_t f) {
    return quantization.params[quantization.axis ? f : 0];
  };
  STRIDER_RETURN_IF_ERROR(fill(linear.k_offsets_, k_steps, [](int64_t k) {
    return static_cast<int32_t>(k * kLaneBytes);
  }));
  STRIDER_RETURN_IF_ERROR(fill(linear.scales_, features,
                               [&](int64_t f) { return params(f).scale; }));
  STRIDER_RETURN_IF_ERROR(fill(linear.zero_points_, features, [&](int64_t f) {
    return params(f).zero_point;
  }));
  STRIDER_RETURN_IF_ERROR(fill(linear.sums_, features, [&](int64_t f) {
    return std::accumulate(row(f), row(f + 1), int32_t{0});
  }));
  STRIDER_RETURN_IF_ERROR(fill(linear.bias_, features, [&](int64_t f) {
    return bias ? bias->data<float>()[f] : 0.0F;
  }));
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

  const auto& kernels =
      DotProductKernelsFor<internal::Int8Kernels>(context.isa());
  const DType operand =
      kernels.quad_dot == QuadDot::kSigned ? DType::kInt8 : DType::kUInt8;
  const uint8_t flip = internal::UnsignedFlip(values.dtype());
  const int32_t zero_point =
      input.params.zero_point - internal::QuantizedMin(values.dtype());
  const int64_t k_steps = CeilDiv(depth_, kLaneBytes);
  const int64_t panel_bytes = k_steps * kLaneBytes * kMatMulPanelWidth;
  const int64_t across = CeilDiv(features_, kTaskFeatures);
  // The last lane may reach past the row, where the weights are zero.
  const auto multiply = [&](int64_t row, int64_t first, std::byte* staged) {
    const int32_t sum =
        Stage(static_cast<const uint8_t*>(values.raw_data()) + row * depth_,
              depth_, flip, flip ^ internal::UnsignedFlip(operand),
              reinterpret_cast<uint8_t*>(staged));
    const internal::EpilogueArgs epilogue = {
        .bias = bias_.data<float>(),
        .sums = {
            .weight_scales = scales_.data<float>(),
            .weight_sums = sums_.data<int32_t>(),
            .input_scale = input.params.scale,
            .input_zero_point = zero_point + internal::QuantizedMin(operand),
            .weight_zero_points = zero_points_.data<int32_t>(),
            .input_sum = sum - static_cast<int32_t>(depth_) * zero_point}};
    constexpr int64_t kRowOffset = 0;
    RunMatMul(
        kernels.linear,
        {.input = staged,
         .row_offsets = &kRowOffset,
         .rows = 1,
         .k_offsets = k_offsets_.data<int32_t>(),
         .k_steps = k_steps,
         .weights = weights_.data() + first / kMatMulPanelWidth * panel_bytes,
         .strip_step = panel_bytes,
         .first_channel = first,
         .channels = std::min(kTaskFeatures, features_ - first),
         .destination = {reinterpret_cast<std::byte*>(output.data<float>() +
                                                      row * features_ + first)},
         .epilogue = &epilogue});
  };
  return context.ParallelFor(
      {.name = "quantized::linear",
       .tasks = CeilDiv(rows, kTaskRows) * across,
       .scratch_bytes = k_steps * kLaneBytes},
      [&](int64_t task, std::byte* scratch) {
        const int64_t top = task / across * kTaskRows;
        for (int64_t row = top; row < std::min(rows, top + kTaskRows); ++row)
          multiply(row, task % across * kTaskFeatures, scratch);
      });
}

}  // namespace strider::int8
