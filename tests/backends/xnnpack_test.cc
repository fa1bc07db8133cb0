// What is particular to the XNNPACK backend: its reads past the input, its
// pieces, its cache, its rounding and its refusals.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <optional>

#include "strider/ops/conv2d.h"
#include "strider/ops/xnnpack/runtime.h"
#include "strider/reference/conv.h"
#include "strider/tests/backends/backend_test.h"
#include "strider/tests/backends/int8_trial.h"

namespace strider::test {
namespace {

using internal::xnnpack::OperatorCache;
using internal::xnnpack::Runtime;

constexpr Layout kLast = Layout::kChannelsLast;

ConvCase Pointwise() { return {{}, {1, 8, 16, 16}, {16, 8, 1, 1}}; }

// Each of XNNPACK's kinds of kernel, with channels that fill no vector.
std::vector<ConvCase> RaggedCases() {
  const Padding same = Padding::Same();
  return {{{}, {1, 1, 3, 3}, {2, 1, 1, 1}},
          {{}, {2, 5, 2, 3}, {2, 5, 1, 1}},
          {{.groups = 3}, {2, 3, 2, 2}, {3, 1, 1, 1}},
          {{.padding = same, .groups = 17}, {2, 17, 3, 3}, {17, 1, 3, 3}},
          {{.padding = same}, {3, 1, 1, 1}, {9, 1, 3, 3}},
          {{.stride = {2, 2}}, {1, 1, 3, 4}, {9, 1, 1, 1}},
          {{.stride = {2, 2}}, {1, 9, 4, 4}, {9, 9, 1, 1}}};
}

// A copy of a tensor that ends `gap` bytes before a page that may not be
// touched. As floats, those bytes are NaN.
class BeforeGuard {
 public:
  BeforeGuard(const ConstTensorView& tensor, int64_t gap)
      : memory_(DType::kUInt8, {*tensor.shape().ByteSize(tensor.dtype()) + gap},
                kLast),
        view_(memory_.view().raw_data(), tensor.dtype(), tensor.shape(),
              kLast) {
    std::memcpy(view_.raw_data(), tensor.raw_data(),
                memory_.view().shape()[0] - gap);
  }
  const TensorView& view() const { return view_; }

 private:
  GuardedTensor memory_;
  TensorView view_;
};

class XnnpackTest : public testing::Test {
 protected:
  static Context NewContext(int threads = 1) {
    return Context::Create({.threads = threads, .backend = Backend::kXnnpack})
        .value();
  }

  static void ExpectRight(const reference::Conv& conv,
                          const ConstTensorView& output) {
    const auto result = reference::Compare(conv, output).value();
    EXPECT_TRUE(result.ok()) << result.ToString();
  }

  absl::StatusOr<reference::Mismatches> Run(const Int8Trial& trial) {
    return trial.Run(trial.Create(), context_, random_);
  }

  Context context_ = NewContext();
  Random random_{1};
};

TEST_F(XnnpackTest, InputMayEndAtAnyDistanceFromAGuardPage) {
  for (const ConvCase& shapes : RaggedCases()) {
    SCOPED_TRACE(shapes.ToString());
    const Tensor weights = random_.Floats(shapes.weights);
    const Tensor input = random_.Floats(shapes.input, 1, kLast);
    const Conv2d conv = Conv2d::Create(shapes.options, weights).value();
    for (int gap = 0; gap <= 32; gap += 4) {
      const GuardedTensor output(DType::kFloat32, shapes.OutputShape(), kLast);
      ASSERT_OK(
          conv.Run(context_, BeforeGuard(input, gap).view(), output.view()));
      ExpectRight({shapes.options, input, weights}, output.view());
    }

    const Int8Trial trial = Int8Trial::Plain(shapes, random_);
    const QuantizedConv2d quantized = trial.Create();
    for (int gap = 0; gap <= 32; ++gap) {
      const GuardedTensor output(DType::kInt8, shapes.OutputShape(), kLast);
      ASSERT_OK(quantized.Run(
          context_, {BeforeGuard(trial.input, gap).view(), trial.input_params},
          {output.view(), trial.output_params}));
      const auto result =
          reference::Compare({.options = shapes.options,
                              .input = trial.input,
                              .input_params = trial.input_params,
                              .weights = trial.weights,
                              .quantization = trial.quantization,
                              .bias = trial.bias,
                              .output_params = trial.output_params},
                             output.view());
      EXPECT_LE(result->worst_steps, 1) << gap;
    }
  }
}

TEST_F(XnnpackTest, CopiesOnlyAsMuchInputAsItMust) {
  const auto scratch_for = [&](const ConvCase& shapes, int64_t gap) {
    Context context = NewContext();
    const Tensor weights = random_.Floats(shapes.weights);
    const Conv2d conv = Conv2d::Create(shapes.options, weights).value();
    const BeforeGuard input(random_.Floats(shapes.input), gap);
    const GuardedTensor output(DType::kFloat32, shapes.OutputShape(), kLast);
    const int64_t before = AllocatedBytes();
    EXPECT_OK(conv.Run(context, input.view(), output.view()));
    ExpectRight({shapes.options, input.view(), weights}, output.view());
    return AllocatedBytes() - before;
  };
  ConvCase shapes = {{}, {1, 16, 256, 256}, {1, 16, 1, 1}};  // 4 MiB.
  EXPECT_EQ(scratch_for(shapes, 16), 0);
  EXPECT_THAT(scratch_for(shapes, 12),
              testing::AllOf(testing::Gt(0), testing::Lt(2 << 20)));
  shapes.options.stride = {2, 2};  // It never reads the last row.
  EXPECT_EQ(scratch_for(shapes, 0), 0);
}

TEST_F(XnnpackTest, LargeTensorsGoInPiecesOnAnyThreads) {
  for (const ConvCase& shapes :
       {ConvCase{{}, {1, 3, 301, 401}, {9, 3, 1, 1}},
        ConvCase{{}, {11, 3, 101, 103}, {9, 3, 1, 2}}}) {
    const Tensor weights = random_.Floats(shapes.weights);
    const Tensor values = random_.Floats(shapes.input);
    const Tensor addend = random_.Floats(shapes.OutputShape());
    const Conv2d conv = Conv2d::Create(shapes.options, weights).value();
    Context context = NewContext(shapes.input[0] == 1 ? 1 : 2);
    for (const Layout layout : {kLast, Layout::kContiguous}) {
      const GuardedTensor input(values, layout);
      const GuardedTensor output(addend, layout);
      ASSERT_OK(
          conv.Run(context, input.view(), output.view(), {output.view()}));
      ExpectRight({shapes.options, values, weights, {}, addend}, output.view());
    }
  }
  Int8Trial trial =
      Int8Trial::Plain({{}, {3, 1, 150, 160}, {31, 1, 1, 2}}, random_);
  trial.input = RandomBytes(random_, DType::kUInt8, trial.shapes.input, 0, 255);
  trial.AddResidual(DType::kUInt8, trial.output_params, random_);
  EXPECT_LE(Run(trial).value().worst_steps, 1);
}

TEST_F(XnnpackTest, KeepsAFewOperatorsUntilEitherOwnerEnds) {
  std::optional<Context> context = NewContext();
  const std::weak_ptr<Runtime> runtime =
      Runtime::Of(*context).value()->weak_from_this();
  Int8Trial trial = Int8Trial::Plain(Pointwise(), random_);
  std::optional<QuantizedConv2d> conv = trial.Create();
  const auto kept_after_run = [&] {
    EXPECT_OK(trial.Run(*conv, *context, random_));
    return runtime.lock()->operator_count();
  };
  EXPECT_EQ(kept_after_run(), 1);
  EXPECT_EQ(kept_after_run(), 1);
  for (int64_t scales = 2; scales < 8; ++scales) {
    trial.output_params.scale *= 1.5F;
    EXPECT_EQ(kept_after_run(),
              std::min<int64_t>(scales, OperatorCache::kMaxOperators));
  }
  conv = trial.Create();
  EXPECT_EQ(runtime.lock()->operator_count(), 0);
  EXPECT_EQ(kept_after_run(), 1);
  context.reset();
  EXPECT_TRUE(runtime.expired());
}

TEST_F(XnnpackTest, RoundsDifferentlyOnlyNearATie) {
  const Int8Trial trial = Int8Trial::Plain(
      {{.padding = Padding::Same()}, {1, 16, 28, 28}, {64, 16, 3, 3}}, random_);
  const reference::Mismatches result = Run(trial).value();
  EXPECT_LE(result.worst_steps, 1);
  EXPECT_LT(result.count, result.compared / 1000) << result.ToString();
}

TEST_F(XnnpackTest, ALargeResidualCancelsASumBeyondTheOutputsRange) {
  for (const float ratio : {0.01F, 1.0F, 1.9F, 3.0F, 20.0F, 255.0F}) {
    Int8Trial trial = Int8Trial::Plain(Pointwise(), random_);
    trial.output_params.scale /= std::min(1 + ratio, 20.0F);
    trial.AddResidual(DType::kInt8, {trial.output_params.scale * ratio, 9},
                      random_);
    EXPECT_LE(Run(trial).value().worst_steps, 2 + ratio / 2) << ratio;
  }
}

TEST_F(XnnpackTest, ServesDeadChannels) {
  Int8Trial trial = Int8Trial::Plain(Pointwise(), random_);
  trial.quantization.params[3].scale = 1e-12F;
  trial.quantization.params[4].scale = 1e-20F;
  EXPECT_LE(Run(trial).value().worst_steps, 1);
}

TEST_F(XnnpackTest, NamesItsKernels) {
  Int8Trial trial = Int8Trial::Plain(Pointwise(), random_);
  const auto name = [&] {
    return trial.Create().KernelName(context_, {trial.input, {}}).value();
  };
  EXPECT_EQ(name(), "qc8/xnnpack");
  trial.quantization = Quantization::PerTensor({1, 100});
  EXPECT_EQ(name(), "qu8/xnnpack");
  EXPECT_EQ(Conv2d::Create({}, random_.Floats({1, 1, 1, 1}))
                ->KernelName(context_, {1, 1, 1, 1})
                .value(),
            "f32/xnnpack");
}

TEST_F(XnnpackTest, SaysWhatItCannotDo) {
  const auto altered = [&](absl::FunctionRef<void(Int8Trial&)> alter) {
    Int8Trial trial = Int8Trial::Plain(Pointwise(), random_);
    trial.quantization.params.assign(16, {1, 0});
    trial.input_params.scale = 1;
    trial.output_params.scale = 100;
    alter(trial);
    return Run(trial);
  };
  EXPECT_OK(altered([](Int8Trial&) {}));
  EXPECT_TRUE(Fails(
      altered([](Int8Trial& t) { t.quantization.params[2].scale = 25600; }),
      "channel 2", "below 256"));
  EXPECT_TRUE(
      Fails(altered([](Int8Trial& t) { t.bias->data<float>()[5] = 3e9F; }),
            "channel 5", "int32"));
  EXPECT_TRUE(Fails(altered([](Int8Trial& t) {
                      t.output_params.scale = 0.25F;
                      t.bias->data<float>()[0] = 0.4F;
                    }),
                    "channel 0", "half a step"));
  EXPECT_TRUE(Fails(altered([](Int8Trial& t) {
                      t.weights.data<int8_t>()[0] = 127;
                      t.quantization.params[0].zero_point = -1;
                    }),
                    "less its zero point"));
  EXPECT_TRUE(Fails(altered([&](Int8Trial& t) {
                      t.AddResidual(DType::kInt8, {25600, 0}, random_);
                    }),
                    "residual scale is 25600"));
  EXPECT_TRUE(Fails(
      Run(Int8Trial::Plain({{}, {1, 1, 1, 1}, {65537, 1, 1, 1}}, random_)),
      "65537 output channels"));
  EXPECT_TRUE(Fails(Conv2d::Create({}, random_.Floats({1, 1, 3, 3}))
                        ->Prepare(context_, {1, 1, 20000, 20000}),
                    "1x1x20000x20000", "pointers"));

  struct OneWorker : Workers {
    int size() const override { return 1; }
    void Run(int /*count*/, absl::FunctionRef<void(int)> share) override {
      share(0);
    }
  } workers;
  EXPECT_TRUE(Fails(
      Context::Create({.workers = &workers, .backend = Backend::kXnnpack}),
      "workers", "xnnpack"));
}

}  // namespace
}  // namespace strider::test
