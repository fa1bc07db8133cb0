#include "strider/model/cuda/operators.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/core/transfer.h"
#include "strider/model/cuda/products.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/fused.h"
#include "strider/model/operators/window.h"
#include "strider/ops/cuda/map.h"
#include "strider/ops/cuda/pool_kernel.h"

namespace strider::model {
namespace {

using cuda::Formula;
using cuda::Gpu;
using cuda::MapOp;
using cuda::PoolAxis;
using cuda::Strided;
using nn::UnaryOp;

static_assert(kMaxRank <= cuda::MapKernel::kMaxRank);

// For a kernel that needs no preparation.
KernelMaker Ready(const char* name, decltype(Kernel::run) run) {
  return [kernel = Kernel{std::move(run), name}](
             const Context&, absl::Span<const Operand>) { return kernel; };
}

absl::Status Map(const KernelArgs& args, const Formula& formula,
                 std::initializer_list<Strided> inputs, const Strided& output) {
  return cuda::Map(Gpu::Of(args.context), formula, inputs, output);
}

Formula Clamped(MapOp op, const Activation& clamp) {
  return {.op = op, .min = clamp.min, .max = clamp.max};
}

Formula FormulaOf(const nn::UnaryFunction& function) {
  const auto of = [&](MapOp op) {
    return Formula{op, function.alpha, function.beta};
  };
  // clang-format off
  switch (function.op) {
    case UnaryOp::kRelu: return {.min = 0};
    case UnaryOp::kClip: return {.min = function.alpha, .max = function.beta};
    case UnaryOp::kLeakyRelu: return of(MapOp::kLeakyRelu);
    case UnaryOp::kSigmoid: return of(MapOp::kSigmoid);
    case UnaryOp::kHardSigmoid: return of(MapOp::kHardSigmoid);
    case UnaryOp::kHardSwish: return of(MapOp::kHardSwish);
    case UnaryOp::kSilu: return of(MapOp::kSilu);
    case UnaryOp::kTanh: return of(MapOp::kTanh);
    case UnaryOp::kErf: return of(MapOp::kErf);
    case UnaryOp::kGelu: return of(MapOp::kGelu);
    case UnaryOp::kGeluTanh: return of(MapOp::kGeluTanh);
    case UnaryOp::kExp: return of(MapOp::kExp);
    case UnaryOp::kSqrt: return of(MapOp::kSqrt);
    case UnaryOp::kNeg: return of(MapOp::kNeg);
    case UnaryOp::kAbs: return of(MapOp::kAbs);
    case UnaryOp::kReciprocal: break;
  }
  // clang-format on
  return of(MapOp::kReciprocal);
}

template <MapOp kOp>
absl::StatusOr<KernelMaker> LowerBinary(Call& call, const Binding& binding) {
  if (call.inputs() != 2) return Unsupported(call.inputs(), " inputs");
  if (!binding.binary) return Unsupported("'axis'");
  return Ready("map/cuda", [](const KernelArgs& args) {
    return Map(args, Clamped(kOp, args.clamp), {args.in[0], args.in[1]},
               args.out[0]);
  });
}

absl::StatusOr<Kernel> PrepareBatchNorm(float epsilon, const Context& context,
                                        absl::Span<const Operand> operands) {
  STRIDER_ASSIGN_OR_RETURN(ScaleAndShift loaded,
                           LoadScaleAndShift(operands, epsilon));
  const auto folded = std::make_shared<ScaleAndShift>(std::move(loaded));
  for (Tensor* tensor : {&folded->scale, &folded->shift}) {
    STRIDER_ASSIGN_OR_RETURN(*tensor, ToDevice(context, std::move(*tensor)));
  }
  const auto run = [folded](const KernelArgs& args) {
    const auto per_channel = [&](const Tensor& values) {
      return Strided::PerChannel(values.data<float>(), values.shape()[0],
                                 args.in[0].shape().rank());
    };
    return Map(
        args, Clamped(MapOp::kScaleShift, args.clamp),
        {args.in[0], per_channel(folded->scale), per_channel(folded->shift)},
        args.out[0]);
  };
  return Kernel{run, "map/cuda"};
}

absl::StatusOr<KernelMaker> LowerBatchNorm(Call& call,
                                           const Binding& /*binding*/) {
  for (int i = 1; i < call.inputs(); ++i) {
    if (!call.IsFixed(i)) return Unsupported("weights that are not constant");
  }
  return std::bind_front(PrepareBatchNorm,
                         call.Float("epsilon", kDefaultEpsilon));
}

// The axes lack only their sizes. The output may lack its height and width.
KernelMaker Pool(bool is_max, PoolAxis y, PoolAxis x, const Shape& input,
                 const Shape& output) {
  y.input = input[2];
  y.output = output[2];
  x.input = input[3];
  x.output = output[3];
  return Ready("pool/cuda", [=](const KernelArgs& args) {
    const TensorView to = Reshaped(args.out[0], output, args.out[0].layout());
    const cuda::PoolKernel kernel = {
        .is_max = is_max,
        .y = y,
        .x = x,
        .channels = output[1],
        .count = output.num_elements(),
        .input = args.in[0].data<float>(),
        .input_strides = cuda::StridesOf(args.in[0]),
        .output = to.data<float>(),
        .output_strides = cuda::StridesOf(to)};
    return Gpu::Of(args.context).LaunchForEach(kernel, kernel.count);
  });
}

template <bool kMax>
absl::StatusOr<KernelMaker> LowerPool(Call& call, const Binding& binding) {
  STRIDER_ASSIGN_OR_RETURN(const Window window, ReadWindow(call, std::nullopt));
  const bool count_padding = call.Int("count_include_pad", 0) != 0;
  const auto along = [&](int64_t Size2d::*side, int64_t before, int64_t after) {
    return PoolAxis{.kernel = window.kernel.*side,
                    .stride = window.stride.*side,
                    .dilation = window.dilation.*side,
                    .before = before,
                    .after = after,
                    .count_padding = count_padding};
  };
  const Padding& pad = window.padding;
  return Pool(kMax, along(&Size2d::height, pad.top, pad.bottom),
              along(&Size2d::width, pad.left, pad.right), call.shape(0),
              binding.outputs[0].shape);
}

absl::StatusOr<KernelMaker> AdaptivePool(bool is_max, const Shape& input,
                                         const Shape& output) {
  if (input.rank() != 4 || input[2] == 0 || input[3] == 0) {
    return Unsupported("an input of ", input.ToString());
  }
  return Pool(is_max, {.adaptive = true}, {.adaptive = true}, input, output);
}

template <bool kMax>
absl::StatusOr<KernelMaker> LowerAdaptivePool(Call& call,
                                              const Binding& binding) {
  return AdaptivePool(kMax, call.shape(0), binding.outputs[0].shape);
}

// How some exporters write global average pooling.
absl::StatusOr<KernelMaker> LowerMean(Call& call, const Binding& /*binding*/) {
  const Shape& input = call.shape(0);
  STRIDER_ASSIGN_OR_RETURN(Integers axes, call.List("axes", 1, Integers{}));
  for (int64_t& axis : axes) axis += axis < 0 ? input.rank() : 0;
  std::sort(axes.begin(), axes.end());
  if (axes != Integers{2, 3}) return Unsupported("axes other than 2 and 3");
  return AdaptivePool(false, input, {input[0], input[1], 1, 1});
}

absl::StatusOr<KernelMaker> LowerConcat(Call& call,
                                        const Binding& /*binding*/) {
  STRIDER_ASSIGN_OR_RETURN(const int axis,
                           AxisIn(call.shape(0).rank(), call.Int("axis", 0)));
  return Ready("map/cuda", [axis](const KernelArgs& args) -> absl::Status {
    const Strided whole = args.out[0];
    int64_t start = 0;
    for (const ConstTensorView& part : args.in) {
      const int64_t size = part.shape()[axis];
      STRIDER_RETURN_IF_ERROR(
          Map(args, {}, {part}, whole.Narrowed(axis, start, size)));
      start += size;
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<KernelMaker> LowerTranspose(Call& call,
                                           const Binding& /*binding*/) {
  const int rank = call.shape(0).rank();
  Integers order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  order = call.Get<Integers>("perm").value_or(order);
  for (int64_t& axis : order) axis += axis < 0 ? rank : 0;
  return Ready("map/cuda", [order](const KernelArgs& args) {
    return Map(args, {}, {Strided(args.in[0]).Permuted(order)}, args.out[0]);
  });
}

// It runs only where the plan cannot relabel the input.
absl::StatusOr<KernelMaker> LowerReshape(Call& /*call*/,
                                         const Binding& /*binding*/) {
  return Ready("map/cuda", [](const KernelArgs& args) {
    return Map(args, {}, {args.in[0]},
               Reshaped(args.out[0], args.in[0].shape()));
  });
}

constexpr std::string_view kClamps[] = {"Relu", "Clip"};
constexpr std::string_view kBiasAndClamps[] = {"Relu", "Clip", "Add", "Sum"};
constexpr std::string_view kConvEpilogue[] = {"Relu", "Clip", "Add", "Sum",
                                              "BatchNormalization"};

// Those that apply one function to each element need no row.
constexpr GpuOperator kOperators[] = {
    {"Conv", LowerConv, kConvEpilogue},
    {"Gemm", LowerGemm, kClamps},
    {"MatMul", LowerGemm, kBiasAndClamps},
    {"BatchNormalization", LowerBatchNorm, kClamps},
    {"Add", LowerBinary<MapOp::kAdd>, kClamps},
    {"Div", LowerBinary<MapOp::kDiv>, kClamps},
    {"Mul", LowerBinary<MapOp::kMul>, kClamps},
    {"Pow", LowerBinary<MapOp::kPow>, kClamps},
    {"Sub", LowerBinary<MapOp::kSub>, kClamps},
    {"Sum", LowerBinary<MapOp::kAdd>, kClamps},
    {"AdaptiveAveragePool", LowerAdaptivePool<false>},
    {"AveragePool", LowerPool<false>},
    {"GlobalAveragePool", LowerAdaptivePool<false>},
    {"GlobalMaxPool", LowerAdaptivePool<true>},
    {"MaxPool", LowerPool<true>},
    {"ReduceMean", LowerMean},
    {"Concat", LowerConcat},
    {"Transpose", LowerTranspose},
    {"Dropout", LowerReshape},
    {"Flatten", LowerReshape},
    {"Identity", LowerReshape},
    {"Reshape", LowerReshape},
    {"Squeeze", LowerReshape},
    {"Unsqueeze", LowerReshape},
};

}  // namespace

const GpuOperator* FindGpuOperator(std::string_view name) {
  for (const GpuOperator& op : kOperators) {
    if (op.name == name) return &op;
  }
  return nullptr;
}

KernelMaker UnaryOnGpu(const nn::UnaryFunction& function) {
  return Ready("map/cuda",
               [formula = FormulaOf(function)](const KernelArgs& args) {
                 return Map(args, formula, {args.in[0]}, args.out[0]);
               });
}

KernelMaker CopyOnGpu() {
  return Ready("map/cuda", [](const KernelArgs& args) {
    return Map(args, {}, {args.in[0]}, args.out[0]);
  });
}

}  // namespace strider::model
