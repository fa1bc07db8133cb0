// Refuses each allocation of a tensor, of scratch or of packed weights in turn.

#include <atomic>
#include <cerrno>
#include <optional>
#include <utility>
#include <vector>

#include "strider/model/builder.h"
#include "strider/model/executor.h"
#include "strider/observers/observer.h"
#include "strider/ops/conv2d.h"
#include "strider/reference/conv.h"
#include "strider/tests/backends/int8_trial.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/guarded_tensor.h"
#include "strider/tests/support/status_matchers.h"

namespace {
// The allocation that finds this at 0 is refused.
std::atomic<int> countdown{-1};
}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names.
extern "C" int __real_posix_memalign(void**, size_t, size_t);
extern "C" int __wrap_posix_memalign(void** memory, size_t alignment,
                                     size_t bytes) {
  if (countdown-- == 0) return ENOMEM;
  return __real_posix_memalign(memory, alignment, bytes);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace strider::test {
namespace {

using Step = absl::FunctionRef<absl::Status()>;

class AllocationTest : public testing::TestWithParam<Isa> {
 protected:
  // Runs `scenario` with its first allocation refused, then its second, and so
  // on. Only those inside Attempt() count.
  void RefuseEachInTurn(absl::FunctionRef<void(Context&)> scenario) {
    const int64_t before = AllocatedBytes();
    int refused = 0;
    do {
      SCOPED_TRACE(refused);
      left_ = refused++;
      Context context =
          Context::Create({.threads = 2, .isa = GetParam()}).value();
      scenario(context);
    } while (left_ < 0 && !HasFailure());
    EXPECT_GT(refused, 1) << "nothing was refused";
    EXPECT_EQ(AllocatedBytes(), before);
  }

  // If `step` meets the refusal it must say so, pass `unchanged`, and then work
  // when it is tried again.
  void Attempt(Step step, absl::FunctionRef<bool()> unchanged) {
    const bool pending = left_ >= 0;
    countdown = left_;
    const absl::Status status = step();
    left_ = countdown.exchange(-1);
    if (!pending || left_ >= 0) {
      EXPECT_OK(status);
      return;
    }
    EXPECT_TRUE(absl::IsResourceExhausted(status)) << status;
    EXPECT_TRUE(Fails(status, "out of memory"));
    EXPECT_TRUE(unchanged());
    EXPECT_OK(step());
  }

  template <typename Make>
  auto Made(Make make) {
    decltype(make()) result;
    Attempt([&] { return (result = make()).status(); }, [] { return true; });
    return std::move(result).value();
  }

  void Fill(Tensor& output, Step run) {
    const Tensor before = Tensor::CopyOf(output, output.layout()).value();
    Attempt(run, [&] { return SameBits(output, before); });
  }

 private:
  int left_ = -1;
};

std::vector<ConvCase> Layers() {
  const Padding same = Padding::Same();
  return {
      {{.padding = same, .algorithm = ConvAlgorithm::kDirect},
       {1, 16, 8, 8},
       {32, 16, 3, 3}},
      {{.padding = same, .groups = 16}, {1, 16, 8, 8}, {16, 1, 3, 3}},
      {{.algorithm = ConvAlgorithm::kWinograd}, {1, 16, 8, 8}, {32, 16, 3, 3}},
      {{.algorithm = ConvAlgorithm::kStrassen}, {1, 64, 8, 8}, {64, 64, 1, 1}}};
}

TEST_P(AllocationTest, FloatConvolution) {
  Random random(1);
  for (const ConvCase& layer : Layers()) {
    SCOPED_TRACE(layer.ToString());
    const Tensor input = random.Floats(layer.input);
    const Tensor weights = random.Floats(layer.weights);
    const Tensor bias = random.Floats({layer.weights[0]});
    RefuseEachInTurn([&](Context& context) {
      const Conv2d conv =
          Made([&] { return Conv2d::Create(layer.options, weights, bias); });
      Tensor output = random.Floats(layer.OutputShape());
      Fill(output, [&] { return conv.Run(context, input, output); });
      EXPECT_TRUE(
          reference::Compare({layer.options, input, weights, bias}, output)
              ->ok());
    });
  }
}

TEST_P(AllocationTest, Int8Convolution) {
  Random random(1);
  for (const ConvCase& layer : Layers()) {
    SCOPED_TRACE(layer.ToString());
    const Int8Trial trial = Int8Trial::Plain(layer, random);
    RefuseEachInTurn([&](Context& context) {
      const QuantizedConv2d conv = Made([&] {
        return QuantizedConv2d::Create(layer.options, trial.weights,
                                       trial.quantization, trial.bias);
      });
      Tensor output =
          RandomBytes(random, DType::kInt8, layer.OutputShape(), -128, 127);
      Fill(output, [&] {
        return conv.Run(context, {trial.input, trial.input_params},
                        {output, trial.output_params});
      });
      EXPECT_TRUE(reference::Compare({.options = layer.options,
                                      .input = trial.input,
                                      .input_params = trial.input_params,
                                      .weights = trial.weights,
                                      .quantization = trial.quantization,
                                      .bias = trial.bias,
                                      .output_params = trial.output_params},
                                     output)
                      ->ok());
    });
  }
}

TEST_P(AllocationTest, AnObserverKeepsWhatItHasSeen) {
  const Tensor first = Random(1).Floats({1000});
  const Tensor wider = Random(2).Floats({200'000}, 3);
  Context plenty = Context::Create({.threads = 1}).value();
  Observer started = Observer::Create(ObserverKind::kHistogram).value();
  ASSERT_OK(started.Observe(plenty, first));
  Observer finished = started;
  ASSERT_OK(finished.Observe(plenty, wider));
  RefuseEachInTurn([&](Context& context) {
    Observer observer = started;
    Attempt([&] { return observer.Observe(context, wider); },
            [&] { return observer.state() == started.state(); });
    EXPECT_TRUE(observer.state() == finished.state());
  });
}

TEST_P(AllocationTest, AModel) {
  const Tensor image = Random(1).Floats({1, 3, 8, 8});
  model::ModelBuilder net("net");
  auto x = net.Conv("conv", net.Input("x", image.shape()), {8, {3, 3}});
  x = net.MaxPool("pool", net.BatchNorm("bn", x), {.kernel = {2, 2}});
  net.Output("y", net.Linear("fc", net.Flatten("", x), 5));
  const model::Model model = std::move(net).Build().value();
  Context plenty = Context::Create({.threads = 1, .isa = GetParam()}).value();
  const std::vector<Tensor> expected = RunModel(model, plenty, {image}).value();
  RefuseEachInTurn([&](Context& context) {
    const std::vector<Tensor> outputs =
        Made([&] { return RunModel(model, context, {image}); });
    EXPECT_TRUE(SameBits(outputs[0], expected[0]));
  });
}

INSTANTIATE_TEST_SUITE_P(EveryIsa, AllocationTest,
                         testing::ValuesIn(SupportedIsas()),
                         [](const auto& test) { return IsaName(test.param); });

}  // namespace
}  // namespace strider::test
