#include "strider/model/cpu/lowering.h"

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>
#include <type_traits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "strider/core/status_macros.h"
#include "strider/model/cpu/kernels.h"
#include "strider/model/graph/recipe.h"
#include "strider/model/program/weights.h"
#include "strider/ops/nn/cpu/drivers.h"
#include "strider/ops/nn/nn.h"
#include "strider/quant/nn/nn.h"
#include "strider/quant/quantize.h"

namespace strider::model {
namespace {

using Args = const KernelArgs&;

template <typename T, typename... Others>
constexpr bool kIsOneOf = (std::is_same_v<T, Others> || ...);

absl::Status Run(const op::MatMul& op, Args args) {
  nn::MatMulOptions options = op.options;
  if (args.in.size() > 2) options.c = args.in[2];
  return nn::MatMul(args.context, options, args.in[0], args.in[1], args.out[0]);
}

absl::Status Run(const op::Unary& op, Args args) {
  return nn::Unary(args.context, op.function, args.in[0], args.out[0]);
}

absl::Status Run(const op::DynamicClip& op, Args args) {
  const float min = op.min ? *op.min : *args.in[1].data<float>();
  const float max = op.max ? *op.max : *args.in.back().data<float>();
  return Run(op::Unary{{nn::UnaryOp::kClip, min, max}}, args);
}

absl::Status Run(const op::Binary& op, Args args) {
  const ConstTensorView& b = args.in[1];
  return nn::Binary(args.context, op.op, args.in[0],
                    op.second_as ? Reshaped(b, *op.second_as, b.layout()) : b,
                    args.out[0], args.step.clamp());
}

absl::Status Run(const op::GroupNorm& op, Args args) {
  return nn::GroupNorm(args.context,
                       {op.groups, op.epsilon, args.in[1], args.in[2]},
                       args.in[0], args.out[0], args.step.clamp());
}

absl::Status Run(const op::LayerNorm& op, Args args) {
  if (args.out.size() > 1)
    STRIDER_RETURN_IF_ERROR(WriteLayerNormStatistics(args, op.epsilon));
  nn::LayerNormOptions options = {.axis = op.axis,
                                  .epsilon = op.epsilon,
                                  .root_mean_square = op.root_mean_square};
  if (args.in.size() > 1) options.weight = args.in[1];
  if (args.in.size() > 2) options.bias = args.in[2];
  return nn::LayerNorm(args.context, options, args.in[0], args.out[0]);
}

absl::Status Run(const op::Softmax& op, Args args) {
  const TensorView& output = args.out[0];
  if (!op.flattens)
    return nn::Softmax(args.context, op.axis, args.in[0], output);
  STRIDER_RETURN_IF_ERROR(nn::Copy(args.context, args.in[0], output));
  const int64_t count = output.shape().num_elements();
  const int64_t rows =
      Shape(output.shape().dims().first(op.axis)).num_elements();
  const TensorView matrix = Reshaped(output, {rows, count / rows});
  return nn::Softmax(args.context, 1, matrix, matrix);
}

absl::Status Run(const op::Pool& op, Args args) {
  const auto pool = IsByte(args.in[0].dtype()) ? int8::MaxPool
                    : op.is_max                ? nn::MaxPool
                                               : nn::AveragePool;
  return pool(args.context, op.window, args.in[0], args.out[0]);
}

absl::Status Run(op::AdaptivePool op, Args args) {
  const auto pool = op.is_max ? nn::AdaptiveMaxPool : nn::AdaptiveAveragePool;
  return pool(args.context, args.in[0], args.out[0]);
}

absl::Status Run(const op::Mean& op, Args args) {
  return nn::Mean(args.context, op.axes, args.in[0], args.out[0]);
}

absl::Status Run(op::Reshape /*op*/, Args args) {
  return nn::Copy(args.context, args.in[0],
                  Reshaped(args.out[0], args.in[0].shape()));
}

absl::Status Run(op::Copy /*op*/, Args args) {
  return nn::Copy(args.context, args.in[0], args.out[0]);
}

absl::Status Run(const op::Transpose& op, Args args) {
  return nn::Permute(args.context, op.order, args.in[0], args.out[0]);
}

absl::Status Run(const op::Shuffle& op, Args args) {
  const int rank = op.parts.rank();
  // The parts as they lie in memory, outermost first.
  const auto stored = [&](const ConstTensorView& view, int channels) {
    std::array<int64_t, kMaxRank> parts = {};
    std::iota(parts.begin(), parts.end(), 0);
    if (view.layout() == Layout::kChannelsLast) {
      std::rotate(&parts[1], &parts[1 + channels], parts.begin() + rank);
    }
    return parts;
  };
  const auto from = stored(args.in[0], op.input_channels);
  const auto to = stored(args.out[0], op.output_channels);
  Shape input = op.parts;
  Shape output = op.parts;
  std::array<int64_t, kMaxRank> order = {};
  for (int i = 0; i < rank; ++i) {
    input[i] = op.parts[from[i]];
    output[i] = op.parts[op.order[to[i]]];
    order[i] = std::ranges::find(from, op.order[to[i]]) - from.begin();
  }
  return nn::Permute(args.context, absl::MakeConstSpan(order).first(rank),
                     Reshaped(args.in[0], input),
                     Reshaped(args.out[0], output));
}

absl::Status Run(const op::Concat& op, Args args) {
  const TensorView& output = args.out[0];
  if (std::ranges::count(op.placed, true) == 0)
    return nn::Concat(args.context, op.axis, args.in, output);
  internal::LoopNest loops = internal::LoopsOver(output.shape());
  SetSteps(loops, 0, output);
  const int64_t size = SizeOf(output.dtype());
  auto* to = static_cast<std::byte*>(output.raw_data());
  for (size_t i = 0; i < args.in.size(); ++i) {
    internal::Loop& along = loops[op.axis];
    along.size = args.in[i].shape()[op.axis];
    SetSteps(loops, 1, args.in[i]);
    if (!op.placed[i])
      STRIDER_RETURN_IF_ERROR(RunCopy(args.context, "concat", size,
                                      args.in[i].raw_data(), to, loops));
    to += along.size * along.step[0] * size;
  }
  return absl::OkStatus();
}

absl::Status Run(const op::Slice& op, Args args) {
  return nn::Slice(args.context, op.ranges, args.in[0], args.out[0]);
}

absl::Status Run(const op::Split& op, Args args) {
  for (size_t i = 0; i < op.parts.size(); ++i) {
    STRIDER_RETURN_IF_ERROR(
        nn::Slice(args.context, {&op.parts[i], 1}, args.in[0], args.out[i]));
  }
  return absl::OkStatus();
}

absl::Status Run(op::Gather op, Args args) {
  return nn::Gather(args.context, op.axis, args.in[0], args.in[1], args.out[0]);
}

absl::Status Run(const op::Pad& op, Args args) {
  nn::PadOptions options = {op.before, op.after, op.mode};
  if (args.in.size() > 1) {
    options.value = args.in[1];
  } else if (op.value != 0) {
    options.value = ConstTensorView(&op.value, {});
  }
  return nn::Pad(args.context, options, args.in[0], args.out[0]);
}

absl::Status Run(const op::Quantize& op, Args args) {
  return QuantizeLinear(args.context, args.in[0], args.out[0], op.quantization);
}

absl::Status Run(const op::Dequantize& op, Args args) {
  if (IsByte(args.in[0].dtype())) {
    return Dequantize(args.context, args.in[0], op.quantization, args.out[0]);
  }
  DequantizeInt32(args.in[0], op.quantization, args.out[0]);
  return absl::OkStatus();
}

// Statistics that arrive with the input have to be folded on every run.
absl::Status FoldAndRunBatchNorm(Args args) {
  STRIDER_ASSIGN_OR_RETURN(
      Tensor rows,
      Tensor::Allocate(DType::kFloat32, {2, args.in[1].shape()[0]}));
  const TensorView scale = RowOf(rows, 0);
  const TensorView shift = RowOf(rows, 1);
  STRIDER_RETURN_IF_ERROR(
      nn::FoldBatchNorm({args.in[1], args.in[2], args.in[3], args.in[4],
                         args.step.As<op::BatchNorm>()->epsilon},
                        scale, shift));
  return nn::ScaleShift(args.context, args.in[0], scale, shift, args.out[0],
                        args.step.clamp());
}

absl::StatusOr<Kernel> LowerBatchNorm(const op::BatchNorm& op,
                                      WeightStore& store) {
  if (op.statistics.empty()) return Kernel{FoldAndRunBatchNorm};
  STRIDER_ASSIGN_OR_RETURN(
      const std::shared_ptr<const Tensor> rows,
      store.Get<Tensor>(RecipeOf("batch norm", op.statistics, op.epsilon),
                        [&] { return LoadScaleAndShift(op); }));
  return Kernel{[rows](Args args) {
    const Shape row = {rows->shape()[1]};
    const float* scales = rows->data<float>();
    return nn::ScaleShift(args.context, args.in[0], {scales, row},
                          {scales + row[0], row}, args.out[0],
                          args.step.clamp());
  }};
}

absl::StatusOr<Kernel> LowerResize(const Step& step, const Shape& input) {
  STRIDER_ASSIGN_OR_RETURN(
      const nn::Resize resize,
      nn::Resize::Create(step.As<op::Resize>()->options, input,
                         step.output_types[0].shape));
  return Kernel{[resize](Args args) {
    return args.step.input_params.empty()
               ? resize.Run(args.context, args.in[0], args.out[0])
               : RunInt8Resize(resize, args);
  }};
}

}  // namespace

absl::StatusOr<Kernel> LowerToCpu(const Step& step,
                                  absl::Span<const TensorType> inputs,
                                  const Context& context, WeightStore& store) {
  using Result = absl::StatusOr<Kernel>;
  const bool int8 = !step.input_params.empty();
  return Visit(
      step.op,
      [&](const op::Conv& /*op*/) {
        return int8 ? LowerInt8Product(step, inputs[0], context, store)
                    : LowerConv(step, inputs[0].shape, context, store);
      },
      [&](const op::Linear& /*op*/) {
        return int8 ? LowerInt8Product(step, inputs[0], context, store)
                    : LowerLinear(step, inputs[0].shape, context, store);
      },
      [&](const op::Int8Table& /*op*/) {
        return LowerInt8Table(step, inputs[0].dtype, context);
      },
      [&](const op::BatchNorm& op) { return LowerBatchNorm(op, store); },
      [&](const op::Resize& /*op*/) {
        return LowerResize(step, inputs[0].shape);
      },
      [&](const op::Recurrent& op) { return LowerRecurrent(op, store); },
      // The others need no preparation.
      [&]<typename T>(const T& /*op*/) -> Result {
        if constexpr (kIsOneOf<T, op::Composite, op::NonZero,
                               op::NonMaxSuppression, op::If, op::Loop,
                               op::Tap>) {
          return absl::InternalError(
              absl::StrCat(TraitsOf(step).name, " has no kernel of its own"));
        } else {
          return Kernel{
              [](Args args) { return Run(*args.step.As<T>(), args); }};
        }
      });
}

}  // namespace strider::model
