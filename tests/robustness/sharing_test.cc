// Many threads meet at a new operator, each with its own shape and instruction
// set, so that they race to pack the forms that they need.

#include <latch>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "strider/ops/conv2d.h"
#include "strider/reference/conv.h"
#include "strider/tests/backends/int8_trial.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test {
namespace {

constexpr int kThreads = 12;
constexpr int kRounds = 4;

// Sizes from a pixel to many cells, which want different algorithms.
ConvCase LayerFor(int thread) {
  constexpr int64_t kSides[] = {1, 4, 12};
  const int64_t side = kSides[thread % std::size(kSides)];
  return {{.padding = Padding::Same()}, {1, 32, side, side}, {32, 32, 3, 3}};
}

// `run` must wait at the latch before it uses the operator, and returns the
// kernel that it ran. Pairs of threads share a context, and so its workers.
using Run = absl::FunctionRef<std::string(int thread, Context&, std::latch&)>;

std::set<std::string> KernelsOfARace(Run run) {
  const absl::Span<const Isa> isas = SupportedIsas();
  std::vector<Context> contexts;
  contexts.reserve(kThreads / 2);
  for (int i = 0; i < kThreads / 2; ++i) {
    contexts.push_back(
        Context::Create({.threads = 2, .isa = isas[i % isas.size()]}).value());
  }
  std::latch start(kThreads);
  std::mutex mutex;
  std::set<std::string> kernels;
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([&, i] {
      const std::string kernel = run(i, contexts[i / 2], start);
      const std::lock_guard lock(mutex);
      kernels.insert(KernelFamilyOf(kernel));
    });
  }
  for (std::thread& thread : threads) thread.join();
  return kernels;
}

TEST(SharingTest, AFloatConvolution) {
  for (int round = 0; round < kRounds; ++round) {
    const Tensor weights = Random(round).Floats(LayerFor(0).weights);
    const Conv2d conv = Conv2d::Create(LayerFor(0).options, weights).value();
    const auto run = [&](int thread, Context& context, std::latch& start) {
      const ConvCase layer = LayerFor(thread);
      Random random(100 + thread);
      const Tensor input = random.Floats(layer.input, 1, random.AnyLayout());
      Tensor output = random.Floats(layer.OutputShape(), 1, random.AnyLayout());
      start.arrive_and_wait();
      if (thread % 4 == 0) {
        EXPECT_OK(conv.Prepare(context, layer.input));
      }
      EXPECT_OK(conv.Run(context, input, output));
      const reference::Comparison result =
          reference::Compare({layer.options, input, weights}, output).value();
      EXPECT_TRUE(result.ok()) << result.ToString();
      return conv.KernelName(context, layer.input).value();
    };
    EXPECT_GT(KernelsOfARace(run).size(), 1);
  }
}

TEST(SharingTest, AnInt8Convolution) {
  for (int round = 0; round < kRounds; ++round) {
    // The weights are drawn before anything that depends on the input's shape.
    const auto trial_for = [&](int thread) {
      Random same_weights(round);
      return Int8Trial::Plain(LayerFor(thread), same_weights);
    };
    const QuantizedConv2d conv = trial_for(0).Create();
    const auto run = [&](int thread, Context& context, std::latch& start) {
      Random random(100 + thread);
      Int8Trial trial = trial_for(thread);
      trial.VaryRun(random);
      start.arrive_and_wait();
      if (thread % 4 == 0) {
        EXPECT_OK(conv.Prepare(context, trial.shapes.input));
      }
      const reference::Mismatches wrong =
          trial.Run(conv, context, random).value();
      EXPECT_TRUE(wrong.ok()) << wrong.ToString();
      return conv.KernelName(context, {trial.input, trial.input_params})
          .value();
    };
    EXPECT_GT(KernelsOfARace(run).size(), 1);
  }
}

}  // namespace
}  // namespace strider::test
