#include "strider/model/cuda/lowering.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/core/transfer.h"
#include "strider/model/graph/errors.h"
#include "strider/model/program/weights.h"
#include "strider/ops/cuda/map.h"
#include "strider/ops/cuda/pool_kernel.h"
#include "strider/ops/cuda/softmax_kernel.h"
#include "strider/ops/nn/cpu/checks.h"

namespace strider::model {
namespace {

using cuda::Formula;
using cuda::Gpu;
using cuda::MapOp;
using cuda::Strided;
using Args = const KernelArgs&;
// Unimplemented says what about a step the GPU lacks, if not all of it.
using Lowered = absl::StatusOr<KernelMaker>;

static_assert(kMaxRank <= cuda::MapKernel::kMaxRank);

// For a kernel that needs no preparation.
Lowered Ready(decltype(Kernel::run) run, const char* name = "map/cuda") {
  return [kernel = Kernel{std::move(run), name}](const Context&) {
    return kernel;
  };
}

// With the step's clamp.
absl::Status Map(Args args, Formula formula,
                 std::initializer_list<Strided> inputs, const Strided& output) {
  formula.min = args.step.clamp().min;
  formula.max = args.step.clamp().max;
  return cuda::Map(Gpu::Of(args.context), formula, inputs, output);
}

absl::StatusOr<Kernel> LowerBatchNorm(const op::BatchNorm& norm,
                                      const Context& context) {
  STRIDER_ASSIGN_OR_RETURN(Tensor rows, LoadScaleAndShift(norm));
  STRIDER_ASSIGN_OR_RETURN(rows, ToDevice(context, std::move(rows)));
  const auto folded = std::make_shared<Tensor>(std::move(rows));
  const auto run = [folded](Args args) {
    const Shape& input = args.in[0].shape();
    const auto row = [&](int i) {
      return Strided::PerChannel(RowOf(*folded, i).data<float>(), input[1],
                                 input.rank());
    };
    return Map(args, {MapOp::kScaleShift}, {args.in[0], row(0), row(1)},
               args.out[0]);
  };
  return Kernel{run, "map/cuda"};
}

// The step's output may lack its height and width.
Lowered Pool(bool is_max, const absl::StatusOr<internal::PoolGeometry>& windows,
             const Shape& input) {
  if (!windows.ok()) return Unsupported("an input of ", input);
  const internal::PoolGeometry geometry = *windows;
  const Shape output = {input[0], input[1], geometry.y.output,
                        geometry.x.output};
  const auto taps_of = [](const internal::PoolAxis& axis) {
    return axis.output > 0 ? axis.Window(axis.output / 2, 1).taps : 0;
  };
  const int64_t taps = taps_of(geometry.y) * taps_of(geometry.x);
  const auto run = [=](Args args) {
    const bool adjacent = args.in[0].layout() == Layout::kChannelsLast;
    const TensorView to = Reshaped(args.out[0], output, args.out[0].layout());
    const cuda::PoolKernel kernel = {
        .is_max = is_max,
        .y = geometry.y,
        .x = geometry.x,
        .channels = output[1],
        .count = output.num_elements(),
        .lanes = cuda::LanesToReduce(output.num_elements(), taps, adjacent),
        .input = args.in[0].data<float>(),
        .input_strides = cuda::StridesOf(args.in[0]),
        .output = to.data<float>(),
        .output_strides = cuda::StridesOf(to)};
    return Gpu::Of(args.context)
        .LaunchForEach(kernel, kernel.count, kernel.lanes);
  };
  return Ready(run, "pool/cuda");
}

absl::Status RunConcat(Args args) {
  const int axis = args.step.As<op::Concat>()->axis;
  const Strided whole = args.out[0];
  int64_t start = 0;
  for (const ConstTensorView& part : args.in) {
    const int64_t size = part.shape()[axis];
    STRIDER_RETURN_IF_ERROR(
        Map(args, {}, {part}, whole.Narrowed(axis, start, size)));
    start += size;
  }
  return absl::OkStatus();
}

absl::Status RunSlice(Args args, absl::Span<const nn::SliceRange> ranges,
                      const TensorView& output) {
  const Shape& shape = args.in[0].shape();
  Strided part = args.in[0];
  for (const auto& [given, start, stop, step] : ranges) {
    STRIDER_ASSIGN_OR_RETURN(const int axis,
                             internal::ResolveAxis(given, shape));
    const auto [first, count] =
        internal::PositionsOf(start, stop, step, shape[axis]);
    part = part.Narrowed(axis, first, count, step);
  }
  return Map(args, {}, {part}, output);
}

absl::Status RunSplit(Args args) {
  const std::vector<nn::SliceRange>& parts = args.step.As<op::Split>()->parts;
  for (size_t i = 0; i < parts.size(); ++i)
    STRIDER_RETURN_IF_ERROR(RunSlice(args, {&parts[i], 1}, args.out[i]));
  return absl::OkStatus();
}

absl::Status RunSoftmax(Args args) {
  const auto [axis, flattens] = *args.step.As<op::Softmax>();
  const TensorView& output = args.out[0];
  const Shape& shape = output.shape();
  STRIDER_ASSIGN_OR_RETURN(
      const ConstTensorView input,
      LaidOutAs(args.context, args.in[0], output, CopyOnGpu));
  // One that flattens has a contiguous output.
  const int64_t length =
      flattens ? Shape(shape.dims().subspan(axis)).num_elements() : shape[axis];
  const int64_t inner = flattens ? 1 : shape.Stride(axis, output.layout());
  const int64_t lines = shape.num_elements() / length;
  const cuda::SoftmaxKernel kernel = {
      .input = input.data<float>(),
      .output = output.data<float>(),
      .lines = lines,
      .length = length,
      .inner = inner,
      .lanes = cuda::LanesToReduce(lines, length, inner > 1)};
  return Gpu::Of(args.context).LaunchForEach(kernel, lines, kernel.lanes);
}

Lowered Lower(const Step& step, const Program& program) {
  for (const auto* ids : {&step.inputs, &step.outputs}) {
    for (const TensorType& type : program.TypesOf(*ids)) {
      if (type.dtype != DType::kFloat32) return Unsupported(type.dtype);
    }
  }
  if (step.inputs.empty()) return Unsupported("");
  const Shape& input = program.TypeOf(step.inputs[0]).shape;
  const Shape& output = step.output_types[0].shape;
  const absl::Status varying = Unsupported("weights that are not constant");
  return Visit(
      step.op,
      [&](const op::Conv& op) -> Lowered {
        if (!op.weights.values) return varying;
        if (input.rank() > 4) return Unsupported("3-D");
        return std::bind_front(
            op.options.transposed ? LowerGpuConvTranspose : LowerGpuConv,
            std::cref(step), input);
      },
      [&](const op::Linear&) -> Lowered {
        return std::bind_front(LowerGpuLinear, std::cref(step), input);
      },
      [&](const op::BatchNorm& op) -> Lowered {
        if (op.statistics.empty()) return varying;
        return std::bind_front(LowerBatchNorm, op);
      },
      [](const op::Unary& op) {
        return Ready([op](Args args) {
          return Map(args, {MapOp::kUnary, op.function}, {args.in[0]},
                     args.out[0]);
        });
      },
      [](const op::Binary& op) -> Lowered {
        if (op.second_as) return Unsupported("'axis'");
        // In the order of BinaryOp.
        constexpr MapOp kOps[] = {MapOp::kAdd, MapOp::kSub,  MapOp::kMul,
                                  MapOp::kDiv, MapOp::kPow,  MapOp::kMin,
                                  MapOp::kMax, MapOp::kPRelu};
        return Ready([map = kOps[static_cast<int>(op.op)]](Args args) {
          return Map(args, {map}, {args.in[0], args.in[1]}, args.out[0]);
        });
      },
      [&](const op::Pool& op) {
        return Pool(op.is_max, internal::GeometryOf(op.window, input), input);
      },
      [&](const op::AdaptivePool& op) {
        return Pool(op.is_max, internal::AdaptiveGeometry(input, output),
                    input);
      },
      [&](const op::Mean& op) -> Lowered {
        if (op.axes != Integers{2, 3})
          return Unsupported("axes other than 2 and 3");
        return Pool(false, internal::AdaptiveGeometry(input, {1, 1, 1, 1}),
                    input);
      },
      [](const op::Softmax&) { return Ready(RunSoftmax, "softmax/cuda"); },
      [&](const op::Resize&) -> Lowered {
        return std::bind_front(LowerGpuResize, std::cref(step), input);
      },
      [](const op::Concat&) { return Ready(RunConcat); },
      [](const op::Split&) { return Ready(RunSplit); },
      [](const op::Slice& op) {
        return Ready(
            [op](Args args) { return RunSlice(args, op.ranges, args.out[0]); });
      },
      [](const op::Transpose& op) {
        return Ready([op](Args args) {
          return Map(args, {}, {Strided(args.in[0]).Permuted(op.order)},
                     args.out[0]);
        });
      },
      [](const op::Reshape&) {
        return Ready([](Args args) {
          return Map(args, {}, {args.in[0]},
                     Reshaped(args.out[0], args.in[0].shape()));
        });
      },
      [](const op::Copy&) {
        return Ready(
            [](Args args) { return Map(args, {}, {args.in[0]}, args.out[0]); });
      },
      [](const op::MatMul&) -> Lowered {
        return Unsupported("not a fully connected layer");
      },
      [&](const op::Shuffle&) -> Lowered {
        return Unsupported(input == output ? "a channel shuffle" : "");
      },
      [](const auto&) -> Lowered { return Unsupported(""); });
}

}  // namespace

absl::Status CopyOnGpu(Context& context, const ConstTensorView& from,
                       const TensorView& to) {
  return cuda::Map(Gpu::Of(context), {}, {from}, to);
}

absl::StatusOr<std::vector<KernelMaker>> LowerToGpu(const Analysis& analysis,
                                                    const Program& program) {
  std::vector<KernelMaker> makers;
  std::vector<std::string> lacking = analysis.data_dependent;
  for (const Step& step : program.steps) {
    Lowered maker = Lower(step, program);
    if (maker.ok()) {
      makers.push_back(*std::move(maker));
      continue;
    }
    std::string name = step.layer == kNoLayer
                           ? "a copy"
                           : Printable(analysis.layers[step.layer].node->op);
    if (!maker.status().message().empty()) {
      absl::StrAppend(&name, " (", maker.status().message(), ")");
    }
    if (std::ranges::count(lacking, name) == 0)
      lacking.push_back(std::move(name));
  }
  if (lacking.empty()) return makers;
  return Unsupported("cannot run the model on a GPU; backend cuda lacks: ",
                     absl::StrJoin(lacking, ", "));
}

}  // namespace strider::model
