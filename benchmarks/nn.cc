// Times the operators of //ops/nn on shapes from real networks, on one thread
// and on all. Those that are bound by memory report the bytes that they move.

#include "strider/ops/nn/nn.h"

#include <functional>
#include <iostream>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "benchmark/benchmark.h"
#include "strider/benchmarks/build_note.h"
#include "strider/core/errors.h"
#include "strider/core/io/user_path.h"
#include "strider/core/status_macros.h"

namespace strider {
namespace {

using Tensors = std::vector<Tensor>;
using Operator = std::function<absl::Status(Context&, Tensors&)>;

struct Case {
  std::string name;
  std::vector<Shape> shapes;  // The output comes last.
  Operator run;
  double flops = 0;  // For those that are bound by arithmetic.
  Layout layout = Layout::kChannelsLast;
};

Tensor RandomTensor(const Shape& shape, Layout layout) {
  Tensor tensor = Tensor::Allocate(DType::kFloat32, shape, layout).value();
  std::minstd_rand engine(1);
  std::uniform_real_distribution<float> values(-3, 3);
  for (float& value : tensor.elements<float>()) value = values(engine);
  return tensor;
}

absl::Status Measure(benchmark::State& state, const Case& c, int threads) {
  STRIDER_ASSIGN_OR_RETURN(Context context,
                           Context::Create({.threads = threads}));
  Tensors tensors;
  double bytes = 0;
  for (const Shape& shape : c.shapes) {
    tensors.push_back(RandomTensor(shape, c.layout));
    bytes += 4.0 * shape.num_elements();
  }
  STRIDER_RETURN_IF_ERROR(c.run(context, tensors));
  while (state.KeepRunning()) STRIDER_RETURN_IF_ERROR(c.run(context, tensors));
  state.counters[c.flops > 0 ? "flops" : "bytes"] = {
      c.flops > 0 ? c.flops : bytes,
      benchmark::Counter::kIsIterationInvariantRate};
  return absl::OkStatus();
}

Case Unary(const char* name, nn::UnaryOp op, const Shape& shape) {
  return {name, {shape, shape}, [=](Context& context, Tensors& t) {
            return nn::Unary(context, {op}, t[0], t[1]);
          }};
}

Case Binary(const char* name, nn::BinaryOp op, const Shape& a, const Shape& b) {
  return {name, {a, b, a}, [=](Context& context, Tensors& t) {
            return nn::Binary(context, op, t[0], t[1], t[2]);
          }};
}

Case Pool(const char* name, decltype(nn::MaxPool)* pool, const Shape& shape,
          Size2d kernel, Size2d stride) {
  const nn::PoolOptions options = {
      kernel, stride,
      Padding::Of((kernel.height - 1) / 2, (kernel.width - 1) / 2)};
  return {name,
          {shape, nn::PoolOutputShape(options, shape).value()},
          [=](Context& context, Tensors& t) {
            return pool(context, options, t[0], t[1]);
          }};
}

Case Linear(int64_t rows, int64_t inputs, int64_t outputs) {
  return {"linear",
          {{rows, inputs}, {outputs, inputs}, {rows, outputs}},
          [linear = std::optional<nn::Linear>()](Context& context,
                                                 Tensors& t) mutable {
            if (!linear) linear = nn::Linear::Create({}, t[1]).value();
            return linear->Run(context, t[0], t[2]);
          },
          rows > 1 ? 2.0 * rows * inputs * outputs : 0};
}

Case Permute(const char* name, const Shape& shape,
             const std::vector<int64_t>& order) {
  return {.name = name,
          .shapes = {shape, nn::PermutedShape(shape, order).value()},
          .run =
              [=](Context& context, Tensors& t) {
                return nn::Permute(context, order, t[0], t[1]);
              },
          .layout = Layout::kContiguous};
}

Case Contiguous(Case c) {
  c.name += "_contiguous";
  c.layout = Layout::kContiguous;
  return c;
}

Case Upsample(nn::ResizeMode mode, const Shape& shape, int64_t factor) {
  Shape output = shape;
  for (int axis = 2; axis < shape.rank(); ++axis) output[axis] *= factor;
  return {absl::StrCat(mode == nn::ResizeMode::kNearest ? "nearest" : "linear",
                       "_resize_x", factor),
          {shape, output},
          [resize = nn::Resize::Create({mode}, shape, output).value()](
              Context& context, Tensors& t) {
            return resize.Run(context, t[0], t[1]);
          }};
}

Case GroupNorm(const Shape& shape, int64_t groups) {
  return {"group_norm", {shape, shape}, [=](Context& context, Tensors& t) {
            return nn::GroupNorm(context, {groups}, t[0], t[1]);
          }};
}

Case Softmax(const Shape& shape, int64_t axis) {
  return {"softmax", {shape, shape}, [=](Context& context, Tensors& t) {
            return nn::Softmax(context, axis, t[0], t[1]);
          }};
}

Case Slice(const char* name, const Shape& shape, nn::SliceRange range) {
  return {name,
          {shape, nn::SlicedShape(shape, {range}).value()},
          [=](Context& context, Tensors& t) {
            return nn::Slice(context, {range}, t[0], t[1]);
          }};
}

Case Concat(const Shape& a, const Shape& b, int64_t axis) {
  return {"concat",
          {a, b, nn::ConcatShape({a, b}, axis).value()},
          [=](Context& context, Tensors& t) {
            return nn::Concat(context, axis, {t[0], t[1]}, t[2]);
          }};
}

Case Pad(const char* name, nn::PadMode mode, const Shape& shape,
         const std::vector<int64_t>& amounts) {
  return {name,
          {shape, nn::PaddedShape(shape, {amounts, amounts}).value()},
          [=](Context& context, Tensors& t) {
            return nn::Pad(context, {amounts, amounts, mode}, t[0], t[1]);
          }};
}

std::vector<Case> Cases() {
  using enum nn::ResizeMode;
  const Shape volume = {1, 16, 32, 48, 48};
  const Shape features = {1, 48, 96, 128};
  const Shape image = {1, 96, 56, 56};
  const Shape dense = {1, 512, 14, 14};
  return {
      Unary("relu", nn::UnaryOp::kRelu, image),
      Unary("hard_swish", nn::UnaryOp::kHardSwish, image),
      Unary("silu", nn::UnaryOp::kSilu, image),
      Unary("gelu", nn::UnaryOp::kGelu, image),
      Unary("mish", nn::UnaryOp::kMish, image),
      Binary("mul", nn::BinaryOp::kMul, image, image),
      Binary("mul_per_channel", nn::BinaryOp::kMul, image, {1, 96, 1, 1}),
      Binary("prelu", nn::BinaryOp::kPRelu, features, {48, 1, 1}),
      Binary("prelu", nn::BinaryOp::kPRelu, {1, 10, 96, 128}, {10, 1, 1}),
      {"scale_shift",
       {dense, {512}, {512}, dense},
       [](Context& context, Tensors& t) {
         return nn::ScaleShift(context, t[0], t[1], t[2], t[3],
                               Activation::Relu());
       }},
      {"layer_norm",
       {image, {96}, {96}, image},
       [](Context& context, Tensors& t) {
         return nn::LayerNorm(context, {1, 1, 1e-6F, t[1], t[2]}, t[0], t[3]);
       }},
      GroupNorm(volume, 16),
      Contiguous(GroupNorm(volume, 16)),
      GroupNorm(dense, 32),
      Softmax({256, 1000}, 1),
      Softmax({1, 16, 4, 8400}, 1),
      Contiguous(Softmax({1, 16, 4, 8400}, 1)),
      Contiguous(Softmax({6, 1500, 1500}, 2)),
      Contiguous(Softmax({192, 49, 49}, 2)),
      Upsample(kNearest, {1, 128, 40, 40}, 2),
      Contiguous(Upsample(kNearest, {1, 128, 40, 40}, 2)),
      Upsample(kNearest, {1, 24, 15, 20}, 8),
      Upsample(kLinear, image, 2),
      Contiguous(Upsample(kLinear, image, 2)),
      Upsample(kLinear, {1, 21, 16, 16}, 16),
      Contiguous(Upsample(kLinear, {1, 21, 16, 16}, 16)),
      Upsample(kLinear, {1, 32, 16, 24, 24}, 2),
      Contiguous(Upsample(kLinear, {1, 32, 16, 24, 24}, 2)),
      {"mean",
       {image, {1, 96, 1, 1}},
       [](Context& context, Tensors& t) {
         return nn::Mean(context, {2, 3}, t[0], t[1]);
       }},
      Pool("max_pool_stride_2", nn::MaxPool, {1, 64, 112, 112}, {3, 3}, {2, 2}),
      Pool("max_pool", nn::MaxPool, {1, 192, 28, 28}, {3, 3}, {1, 1}),
      Pool("max_pool_5x5", nn::MaxPool, {1, 128, 20, 20}, {5, 5}, {1, 1}),
      Pool("max_pool_1x3", nn::MaxPool, {1, 64, 1, 8000}, {1, 3}, {1, 2}),
      Contiguous(
          Pool("max_pool_1x3", nn::MaxPool, {1, 64, 1, 8000}, {1, 3}, {1, 2})),
      Pool("max_pool_2x1", nn::MaxPool, {1, 16, 32, 576}, {2, 1}, {2, 1}),
      Contiguous(
          Pool("max_pool_2x1", nn::MaxPool, {1, 16, 32, 576}, {2, 1}, {2, 1})),
      Pool("max_pool_2x2", nn::MaxPool, {32, 16, 48, 48}, {2, 2}, {2, 2}),
      Pool("average_pool", nn::AveragePool, {1, 192, 35, 35}, {3, 3}, {1, 1}),
      Concat({1, 480, 14, 14}, {1, 32, 14, 14}, 1),
      Concat({1, 16, 160, 160}, {1, 16, 160, 160}, 1),
      Contiguous(Concat({1, 56, 53, 96}, {1, 56, 3, 96}, 2)),
      Slice("split", {1, 32, 160, 160}, {1, 16}),
      Contiguous(Slice("every_other", {1, 56, 56, 96}, {.axis = 2, .step = 2})),
      Contiguous(
          Slice("every_other", {1, 3, 320, 640}, {.axis = 3, .step = 2})),
      Pad("reflect_pad", nn::PadMode::kReflect, features, {0, 0, 1, 1}),
      Contiguous(Pad("zero_pad", nn::PadMode::kConstant, {1, 28, 28, 192},
                     {0, 3, 3, 0})),
      // The first three go from channels-last to channels-last.
      Permute("depth_to_space_crd", {1, 96, 128, 3, 4, 4}, {0, 1, 4, 2, 5, 3}),
      Permute("depth_to_space_dcr", {1, 96, 128, 4, 4, 3}, {0, 1, 3, 2, 4, 5}),
      Permute("depth_to_space_crd", {1, 48, 64, 64, 2, 2}, {0, 1, 4, 2, 5, 3}),
      Permute("depth_to_space_to_planes", {1, 96, 128, 3, 4, 4},
              {0, 3, 1, 4, 2, 5}),
      Permute("depth_to_space_contiguous", {1, 3, 4, 4, 96, 128},
              {0, 1, 4, 2, 5, 3}),
      Permute("space_to_depth", {1, 160, 2, 160, 2, 3}, {0, 1, 3, 2, 4, 5}),
      Permute("space_to_depth_crd", {1, 160, 2, 160, 2, 3}, {0, 1, 3, 5, 2, 4}),
      Permute("space_to_depth_contiguous", {1, 3, 160, 2, 160, 2},
              {0, 3, 5, 1, 2, 4}),
      Permute("window_partition", {1, 8, 7, 8, 7, 96}, {0, 1, 3, 2, 4, 5}),
      Permute("split_heads", {64, 49, 3, 3, 32}, {2, 0, 3, 1, 4}),
      Permute("to_channels_last", {1, 3, 224, 224}, {0, 2, 3, 1}),
      Permute("to_channels_last", image, {0, 2, 3, 1}),
      Permute("shuffle", {784, 2, 58}, {0, 2, 1}),
      Linear(1, 9216, 4096),
      Linear(3136, 96, 384),
      Linear(196, 1536, 384),
      Linear(49, 3072, 768),
      {"matmul",
       {{512, 512}, {512, 512}, {512, 512}},
       [](Context& context, Tensors& t) {
         return nn::MatMul(context, {}, t[0], t[1], t[2]);
       },
       2.0 * 512 * 512 * 512},
  };
}

absl::Status Run() {
  STRIDER_RETURN_IF_ERROR(EnterUsersDirectory());
  absl::Status result;
  for (const Case& c : Cases()) {
    for (const int threads : {1, 0}) {
      const std::string name = c.name + "/" + c.shapes[0].ToString() +
                               (threads == 1 ? "/one_thread" : "/all_threads");
      const auto measure = [&result, c, threads](benchmark::State& state) {
        const absl::Status status = Measure(state, c, threads);
        if (!status.ok()) state.SkipWithError(status.ToString().c_str());
        result.Update(status);
      };
      benchmark::RegisterBenchmark(name.c_str(), measure)
          ->UseRealTime()
          ->Unit(benchmark::kMicrosecond);
    }
  }
  bench::ExplainDebugWarning();
  if (benchmark::RunSpecifiedBenchmarks() == 0) {
    return Invalid("--benchmark_filter matches no case");
  }
  return result;
}

}  // namespace
}  // namespace strider

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  const absl::Status status = strider::Run();
  if (!status.ok()) std::cerr << "nn: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
