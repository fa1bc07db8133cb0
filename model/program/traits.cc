#include "strider/model/program/traits.h"

#include <cmath>

#include "strider/ops/nn/functions.h"
#include "strider/quant/nn/nn.h"

namespace strider::model {

using enum Layout;

Traits TraitsOf(const Step& step) {
  using Row = Traits;
  constexpr std::nullopt_t kAsInput = std::nullopt;
  constexpr Stages kClamp = {.clamp = true};
  constexpr Stages kAll = {
      .bias = true, .function = true, .residual = true, .clamp = true};
  constexpr Stages kConv = {.function = true, .residual = true, .clamp = true};
  const auto* unary = step.As<op::Unary>();
  const char* function =
      unary != nullptr ? internal::FunctionRowOf(unary->function.op)->name : "";
  const auto row_major = [](const char* name) {
    return Row{.name = name, .layout = kContiguous, .row_major_from = 0};
  };
  // Name, layout, inputs that may be overwritten, epilogue and scale.
  // clang-format off
  return Visit(step.op,
    [&](const op::Conv&) { return Row{"conv", kChannelsLast, 0, kConv}; },
    [&](const op::Composite&) { return Row{"composite"}; },
    [&](const op::Linear&) { return Row{"linear", kContiguous, 0, kAll, Scale::kOwn, 0}; },
    [&](const op::MatMul&) { return Row{"matmul", kContiguous}; },
    [&](const op::Attention&) { return row_major("attention"); },
    [&](const op::Unary&) { return Row{function, kAsInput, 1}; },
    [&](const op::DynamicClip&) { return Row{"clip", kAsInput, 1}; },
    [&](const op::Binary&) { return Row{"binary", kAsInput, 2, kClamp}; },
    [&](const op::BatchNorm&) { return Row{"batch_norm", kAsInput, 1, kClamp}; },
    [&](const op::GroupNorm&) { return Row{"group_norm", kAsInput, 1, kClamp}; },
    [&](const op::LayerNorm&) {
      return step.output_types.size() > 1 ? Row{"layer_norm", kContiguous}
                                          : Row{"layer_norm", kAsInput, 1};
    },
    [&](const op::Softmax& softmax) {
      return softmax.flattens ? Row{"softmax", kContiguous}
                              : Row{"softmax", kAsInput, 1};
    },
    [&](const op::Pool& pool) {
      if (!pool.is_max) return Row{"average_pool", kChannelsLast};
      return IsByte(step.output_types[0].dtype)
                 ? Row{"max_pool", kAsInput, 0, {}, Scale::kKept}
                 : Row{"max_pool", kChannelsLast, 0, {}, Scale::kKept};
    },
    [&](const op::AdaptivePool& pool) {
      return pool.is_max ? Row{"adaptive_max_pool"}
                         : Row{"adaptive_average_pool", kChannelsLast};
    },
    [&](const op::Mean&) { return Row{"mean"}; },
    [&](const op::Reshape&) { return Row{"reshape", kContiguous, 0, {}, Scale::kKept}; },
    [&](const op::Copy& copy) { return Row{"copy", copy.layout}; },
    [&](const op::Transpose&) { return Row{"transpose", kContiguous, 0, {}, Scale::kKept}; },
    [&](const op::Shuffle&) { return Row{"shuffle", kChannelsLast, 0, {}, Scale::kKept}; },
    [&](const op::Resize& resize) {
      const bool computes =
          resize.options.mode != nn::ResizeMode::kNearest ||
          resize.options.coordinates == nn::ResizeCoordinates::kTfCropAndResize;
      const Scale picked = resize.picks_all ? Scale::kKept : Scale::kSubset;
      return Row{"resize", kAsInput, 0, {}, computes ? Scale::kOwn : picked};
    },
    [&](const op::Concat&) { return Row{"concat", kAsInput, 0, {}, Scale::kJoined}; },
    [&](const op::Slice&) { return Row{"slice", kAsInput, 0, {}, Scale::kSubset}; },
    [&](const op::Split&) { return Row{"split"}; },
    [&](const op::Gather&) { return Row{"gather", kContiguous}; },
    [&](const op::Pad&) { return Row{"pad"}; },
    [&](const op::Recurrent&) { return row_major("recurrent"); },
    [&](const op::Map& map) { return Row{map.function ? map.function->name : "cast"}; },
    [&](const op::IntegerMatMul&) { return row_major("integer_matmul"); },
    [&](const op::Reduce&) { return row_major("reduce"); },
    [&](const op::TopK&) { return row_major("top_k"); },
    [&](const op::CumSum&) { return row_major("cumulative_sum"); },
    [&](const op::Locate&) { return row_major("locate"); },
    [&](const op::Scatter&) { return row_major("scatter"); },
    [&](const op::MaxPoolIndices&) { return row_major("max_pool_indices"); },
    [&](const op::GridSample&) { return Row{"grid_sample", kChannelsLast, 0, {}, Scale::kOwn, 1}; },
    [&](const op::RoiAlign&) { return Row{"roi_align", kChannelsLast}; },
    [&](const op::Fill&) { return Row{"fill"}; },
    [&](const op::Range&) { return Row{"range"}; },
    [&](const op::NonZero&) { return row_major("non_zero"); },
    [&](const op::NonMaxSuppression&) { return row_major("non_max_suppression"); },
    [&](const op::If&) { return row_major("if"); },
    [&](const op::Loop&) { return row_major("loop"); },
    [&](const op::Tap&) { return Row{"tap"}; },
    [&](const op::Quantize&) { return Row{"quantize"}; },
    [&](const op::Dequantize&) { return Row{"dequantize"}; },
    [&](const op::Requantize&) { return Row{"requantize", kAsInput, 1}; },
    [&](const op::Int8Add&) { return Row{"int8_add"}; },
    [&](const op::Int8Mul& mul) {
      return mul.gates ? Row{"int8_mul", kChannelsLast} : Row{"int8_mul"};
    },
    [&](const op::Int8Table&) { return Row{"int8_table", kAsInput, 1}; },
    [&](const op::Int8Average&) { return Row{"int8_average"}; });
  // clang-format on
}

std::optional<Layout> ViewLayout(const Step& step, const Shape& input,
                                 Layout layout) {
  const Shape& output = step.output_types[0].shape;
  if (step.As<op::Reshape>()) {
    if (input.rank() >= 3 && output.rank() >= 3 && input[0] == output[0] &&
        input[1] == output[1]) {
      return layout;
    }
    if (layout == kContiguous || LayoutsAgree(input)) return kContiguous;
  } else if (const auto* copy = step.As<op::Copy>()) {
    if (!copy->layout && input == output) return layout;
  } else if (const auto* transpose = step.As<op::Transpose>()) {
    for (const Layout to : {kContiguous, kChannelsLast}) {
      bool same = true;
      for (int i = 0; i < output.rank(); ++i) {
        same &= output[i] <= 1 || output.Stride(i, to) ==
                                      input.Stride(transpose->order[i], layout);
      }
      if (same) return to;
    }
  }
  return std::nullopt;
}

bool SuitsInt8Product(const Step& step) {
  const Weights* weights = WeightsOf(step);
  if (weights == nullptr) return false;
  const Shape& shape = weights->values->type.shape;
  return shape.num_elements() > 0 &&
         shape.num_elements() / shape[weights->channel_axis] <=
             int8::Linear::kMaxDepth;
}

bool TakesFactors(const Step& step) {
  const auto* conv = step.As<op::Conv>();
  // Any other clamp than a ReLU would come too late, on the bytes.
  const auto [min, max] = step.clamp();
  return WeightsOf(step) != nullptr &&
         (conv == nullptr || !conv->options.transposed) && std::isinf(max) &&
         (std::isinf(min) || min == 0);
}

std::optional<Op> Int8FormOf(const Step& step,
                             absl::Span<const ValueInfo> values) {
  const Shape& input = values[step.inputs[0]].type->shape;
  if (step.As<op::Resize>()) return step.op;
  if (IsBinary(step, nn::BinaryOp::kAdd) &&
      input == values[step.inputs[1]].type->shape) {
    return op::Int8Add{};
  }
  if (IsBinary(step, nn::BinaryOp::kMul)) {
    const Shape& other = values[step.inputs[1]].type->shape;
    const Shape& output = step.output_types[0].shape;
    const auto suits = [&](const Shape& shape) {
      return shape == output ||
             (output.rank() == 4 && shape == Shape{output[0], output[1], 1, 1});
    };
    if (suits(input) && suits(other)) return op::Int8Mul{input != other};
  }
  if (const auto* unary = step.As<op::Unary>())
    return op::Int8Table{unary->function};
  nn::PoolOptions window;
  const auto* pool = step.As<op::Pool>();
  const auto* mean = step.As<op::Mean>();
  if (pool != nullptr && !pool->is_max) {
    window = pool->window;
  } else if (mean != nullptr && input.rank() == 4 &&
             mean->axes == Integers{2, 3}) {
    window.kernel = {input[2], input[3]};
  } else {
    return std::nullopt;
  }
  const int64_t taps = window.kernel.height * window.kernel.width;
  if (taps < 1 || taps > int8::kMaxAveraged) return std::nullopt;
  return op::Int8Average{window};
}

bool StaysFinite(nn::UnaryOp op) {
  using enum nn::UnaryOp;
  return op != kExp && op != kSqrt && op != kReciprocal && op != kLog &&
         op != kSin && op != kCos;
}

bool ClampNarrows(const Step& step) {
  const auto nearest = [&](float bound) {
    return int8::Nearest(bound, step.output_types[0].dtype,
                         *step.epilogue.requantization);
  };
  return nearest(step.clamp().max) - nearest(step.clamp().min) < 255;
}

}  // namespace strider::model
