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

Case Multiply(const char* name, const Shape& a, const Shape& b) {
  return {name, {a, b, a}, [](Context& context, Tensors& t) {
            return nn::Binary(context, nn::BinaryOp::kMul, t[0], t[1], t[2]);
          }};
}

Case Pool(const char* name, decltype(nn::MaxPool)* pool, const Shape& shape,
          int64_t stride) {
  const nn::PoolOptions options = {{3, 3}, {stride, stride}, Padding::Of(1, 1)};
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

std::vector<Case> Cases() {
  const Shape image = {1, 96, 56, 56};
  const Shape dense = {1, 512, 14, 14};
  return {
      Unary("relu", nn::UnaryOp::kRelu, image),
      Unary("hard_swish", nn::UnaryOp::kHardSwish, image),
      Unary("silu", nn::UnaryOp::kSilu, image),
      Unary("gelu", nn::UnaryOp::kGelu, image),
      Multiply("mul", image, image),
      Multiply("mul_per_channel", image, {1, 96, 1, 1}),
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
      {"softmax",
       {{256, 1000}, {256, 1000}},
       [](Context& context, Tensors& t) {
         return nn::Softmax(context, 1, t[0], t[1]);
       }},
      {"mean",
       {image, {1, 96, 1, 1}},
       [](Context& context, Tensors& t) {
         return nn::Mean(context, {2, 3}, t[0], t[1]);
       }},
      Pool("max_pool_stride_2", nn::MaxPool, {1, 64, 112, 112}, 2),
      Pool("max_pool", nn::MaxPool, {1, 192, 28, 28}, 1),
      Pool("average_pool", nn::AveragePool, {1, 192, 35, 35}, 1),
      {"concat",
       {{1, 480, 14, 14}, {1, 32, 14, 14}, dense},
       [](Context& context, Tensors& t) {
         return nn::Concat(context, 1, {t[0], t[1]}, t[2]);
       }},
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
