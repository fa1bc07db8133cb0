// Known answers, refusals and the promises of Conv2d's header.

#include "strider/ops/conv2d.h"

#include <cmath>
#include <limits>
#include <thread>
#include <vector>

#include "strider/reference/conv.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/guarded_tensor.h"
#include "strider/tests/support/heap_counter.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInf = std::numeric_limits<float>::infinity();

Conv2d Ones(const Shape& shape, const ConvOptions& options = {}) {
  const std::vector<float> ones(shape.num_elements(), 1);
  return Conv2d::Create(options, {ones.data(), shape}).value();
}

class Conv2dValueTest : public testing::TestWithParam<Isa> {
 protected:
  std::vector<float> Run(const Conv2d& conv, const std::vector<float>& input,
                         const Shape& shape, const PostOps& post = {}) {
    const Shape output_shape = conv.OutputShape(shape).value();
    std::vector<float> output(output_shape.num_elements(), -12345);
    EXPECT_OK(conv.Run(context_, {input.data(), shape},
                       {output.data(), output_shape}, post));
    return output;
  }

  Context context_ = Context::Create({.threads = 2, .isa = GetParam()}).value();
};

TEST_P(Conv2dValueTest, ReluKeepsNan) {
  EXPECT_THAT(Run(Ones({1, 1, 1, 1}), {kNan, -1, 2}, {1, 1, 1, 3},
                  {.activation = Activation::Relu()}),
              ElementsAre(IsNan(), 0, 2));
}

TEST_P(Conv2dValueTest, SamePaddingPutsTheOddElementLast) {
  EXPECT_THAT(Run(Ones({1, 1, 2, 2}, {.padding = Padding::Same()}),
                  {1, 2, 3, 4}, {1, 1, 2, 2}),
              ElementsAre(10, 6, 7, 4));
}

TEST_P(Conv2dValueTest, AnEmptyBatchGivesAnEmptyOutput) {
  const Conv2d conv = Ones({3, 2, 3, 3});
  EXPECT_EQ(conv.OutputShape({0, 2, 4, 4}).value(), Shape({0, 3, 2, 2}));
  EXPECT_THAT(Run(conv, {}, {0, 2, 4, 4}), testing::IsEmpty());
}

TEST_P(Conv2dValueTest, BiasThenResidualThenClamp) {
  const float weight = 1;
  const float bias = -1e8;
  const std::vector<float> residual = {1, 7, -3};
  ASSERT_OK_AND_ASSIGN(
      const Conv2d conv,
      Conv2d::Create({}, {&weight, {1, 1, 1, 1}}, ConstTensorView(&bias, {1})));
  // Added before the bias, the residual would be rounded away.
  EXPECT_THAT(Run(conv, {1e8, 1e8, 1e8}, {1, 1, 1, 3},
                  {.residual = ConstTensorView(residual.data(), {1, 1, 1, 3}),
                   .activation = Activation::Clamp(0, 6)}),
              ElementsAre(1, 6, 0));
}

// Lanes and pixels that share a vector or a tile must not share a NaN.
TEST_P(Conv2dValueTest, DirectKeepsNonFiniteInputsInTheirOwnWindows) {
  for (int seed = 0; seed < RandomCaseCount() / 10; ++seed) {
    Random random(seed);
    ConvCase shapes = ConvCase::Draw(random);
    shapes.options.algorithm = ConvAlgorithm::kDirect;
    Tensor input = random.Floats(shapes.input, 1, random.AnyLayout());
    for (const float value : {kNan, kInf, -kInf}) {
      input.data<float>()[random.Int(0, shapes.input.num_elements() - 1)] =
          value;
    }
    const Tensor weights = random.Floats(shapes.weights);
    Tensor output = random.Floats(shapes.OutputShape());
    ASSERT_OK(
        Conv2d::Create(shapes.options, weights)
            ->Run(context_, input, output, {.activation = Activation::Relu()}));
    ASSERT_OK_AND_ASSIGN(const reference::Comparison result,
                         reference::Compare({.options = shapes.options,
                                             .input = input,
                                             .weights = weights,
                                             .min = 0},
                                            output));
    ASSERT_TRUE(result.ok()) << shapes.ToString() << ": " << result.ToString();
  }
}

TEST_P(Conv2dValueTest, DirectGivesAnImageTheSameBitsInAnyBatch) {
  Random random(1);
  const Conv2d conv = Conv2d::Create({.padding = Padding::Same(),
                                      .algorithm = ConvAlgorithm::kDirect},
                                     random.Floats({20, 9, 3, 3}))
                          .value();
  const Tensor batch = random.Floats({5, 9, 7, 7});
  const std::vector<float> all(batch.elements<float>().begin(),
                               batch.elements<float>().end());
  const std::vector<float> together = Run(conv, all, batch.shape());
  const std::vector<float> alone =
      Run(conv, {all.end() - 9 * 49L, all.end()}, {1, 9, 7, 7});
  EXPECT_EQ(alone,
            std::vector<float>(together.end() - 20 * 49L, together.end()));
}

// As after folding a batch norm: some channels are a million times others.
TEST_P(Conv2dValueTest, StrassenKeepsSmallChannelsAccurateBesideLargeOnes) {
  Random random(1);
  Tensor input = random.Floats({2, 64, 5, 5});
  Tensor weights = random.Floats({32, 64, 1, 1});
  const auto magnitude = [](int64_t channel) {
    return std::pow(10.0F, static_cast<float>(channel % 7 - 3));
  };
  for (int64_t i = 0; i < input.shape().num_elements(); ++i)
    input.data<float>()[i] *= magnitude(i / 25 % 64);
  for (int64_t i = 0; i < weights.shape().num_elements(); ++i) {
    const bool dead = i % 64 == 5 || i / 64 == 9;
    weights.data<float>()[i] *=
        dead ? 0 : magnitude(i / 64) / magnitude(i % 64);
  }
  const ConvOptions options = {.algorithm = ConvAlgorithm::kStrassen};
  const GuardedTensor output(DType::kFloat32, {2, 32, 5, 5},
                             Layout::kContiguous);
  ASSERT_OK(
      Conv2d::Create(options, weights)->Run(context_, input, output.view()));
  ASSERT_OK_AND_ASSIGN(
      const reference::Comparison result,
      reference::Compare({options, input, weights}, output.view()));
  EXPECT_TRUE(result.ok()) << result.ToString();
}

TEST_P(Conv2dValueTest, StrassenIsAvoidedForWeightsThatItWouldBlur) {
  constexpr int64_t kSize = 1024;
  using Change = float (*)(int64_t row, int64_t column, float weight);
  const Change changes[] = {
      [](int64_t r, int64_t c, float w) {
        return r / 512 != c / 512 ? 0 : r < 512 ? w * 1e6F : w;
      },
      [](int64_t r, int64_t c, float w) {
        return r == c ? w * static_cast<float>(r * r) : 0;
      },
      [](int64_t r, int64_t c, float w) { return r == 3 && c == 7 ? 1e6F : w; },
      [](int64_t r, int64_t c, float w) { return r == 3 && c == 7 ? kNan : w; },
      [](int64_t r, int64_t, float w) { return r == 3 ? w * 1e-36F : w; },
      [](int64_t r, int64_t c, float w) { return c == 7 && r != 3 ? 0 : w; }};
  Random random(1);
  const Tensor dense = random.Floats({kSize, kSize, 1, 1});
  const Shape input = {1, kSize, 14, 14};
  const auto kernel = [&](const Tensor& weights) {
    return Conv2d::Create({}, weights)->KernelName(context_, input).value();
  };
  EXPECT_OK(Conv2d::Create({.algorithm = ConvAlgorithm::kStrassen}, dense));
  EXPECT_THAT(kernel(dense),
              testing::StartsWith(GetParam() == Isa::kAmx ? "pointwise_bf16x6"
                                                          : "strassen"));
  for (const Change change : changes) {
    Tensor weights = Tensor::CopyOf(dense, Layout::kContiguous).value();
    for (int64_t i = 0; i < kSize * kSize; ++i)
      weights.data<float>()[i] =
          change(i / kSize, i % kSize, weights.data<float>()[i]);
    EXPECT_THAT(kernel(weights), testing::StartsWith("pointwise"));
    EXPECT_TRUE(
        Fails(Conv2d::Create({.algorithm = ConvAlgorithm::kStrassen}, weights),
              "Strassen would not be accurate"));
  }
}

TEST_P(Conv2dValueTest, StrassenKeepsANanInItsOwnImage) {
  EXPECT_THAT(Run(Ones({2, 2, 1, 1}, {.algorithm = ConvAlgorithm::kStrassen}),
                  {1, kNan, 2, 3}, {2, 2, 1, 1}),
              ElementsAre(IsNan(), IsNan(), 5, 5));
}

TEST_P(Conv2dValueTest, AWarmContextAllocatesNothing) {
  Random random(1);
  const Tensor input = random.Floats({2, 16, 20, 20});
  Tensor output = random.Floats({2, 32, 20, 20});
  for (const ConvAlgorithm algorithm :
       {ConvAlgorithm::kDirect, ConvAlgorithm::kWinograd}) {
    const Conv2d conv = Ones(
        {32, 16, 3, 3}, {.padding = Padding::Same(), .algorithm = algorithm});
    const auto run = [&] {
      EXPECT_TRUE(conv.Run(context_, input, output).ok());
    };
    EXPECT_GT(CountAllocations(run), 0);
    EXPECT_EQ(CountAllocations(run), 0);
  }
}

INSTANTIATE_TEST_SUITE_P(EveryIsa, Conv2dValueTest,
                         testing::ValuesIn(SupportedIsas()),
                         [](const auto& test) { return IsaName(test.param); });

TEST(Conv2dTest, ManyThreadsShareOneOperator) {
  Random random(1);
  const Tensor weights = random.Floats({24, 8, 3, 3});
  const Tensor input = random.Floats({1, 8, 20, 20});
  const Conv2d conv = Conv2d::Create({}, weights).value();
  Context shared = Context::Create({.threads = 2}).value();
  std::vector<std::jthread> threads;
  threads.reserve(6);
  for (size_t i = 0; i < 6; ++i) {
    threads.emplace_back([&, i] {
      // Several threads at once need a form that is not packed yet.
      Context own =
          Context::Create({.threads = 1, .isa = Isa::kPortable}).value();
      const GuardedTensor output(DType::kFloat32, {1, 24, 18, 18},
                                 Layout::kChannelsLast);
      EXPECT_OK(conv.Run(i % 2 == 0 ? own : shared, input, output.view()));
      EXPECT_TRUE(reference::Compare({.input = input, .weights = weights},
                                     output.view())
                      ->ok());
    });
  }
}

TEST(Conv2dTest, CreateRefusesBadGeometry) {
  const std::vector<float> data(200, 1);
  const auto create = [&](const ConvOptions& options,
                          const Shape& shape = {6, 2, 3, 3}) {
    return Conv2d::Create(options, {data.data(), shape});
  };
  constexpr int64_t kHuge = int64_t{1} << 62;
  EXPECT_TRUE(Fails(create({.groups = 4}), "groups is 4", "6 output channels"));
  EXPECT_TRUE(
      Fails(create({.stride = {2, 1}, .algorithm = ConvAlgorithm::kWinograd}),
            "stride 2x1", "Winograd"));
  EXPECT_TRUE(Fails(create({.algorithm = ConvAlgorithm::kStrassen}), "3x3",
                    "Strassen needs 1x1"));
  EXPECT_TRUE(Fails(create({.groups = 0}), "groups is 0"));
  EXPECT_TRUE(Fails(create({.stride = {0, 1}}), "stride height is 0"));
  EXPECT_TRUE(Fails(create({.stride = {1, kHuge}}),
                    "stride width is 4611686018427387904"));
  EXPECT_TRUE(Fails(create({.dilation = {1, -2}}), "dilation width is -2"));
  EXPECT_TRUE(Fails(create({.dilation = {2'000'000'000, 1}}),
                    "dilated kernel height is 4000000001"));
  EXPECT_TRUE(
      Fails(create({.padding = {.bottom = -1}}), "padding bottom is -1"));
  EXPECT_TRUE(Fails(create({.padding = {.left = 2, .same = true}}), "left", "2",
                    "same"));
  EXPECT_TRUE(Fails(create({}, {6, 2, 3}), "weight", "6x2x3"));
  EXPECT_TRUE(Fails(create({}, {6, 0, 3, 3}), "weight", "6x0x3x3"));
  EXPECT_TRUE(Fails(create({}, {kHuge, 2, 3, 3}), "weight", "overflows"));
  EXPECT_TRUE(Fails(create({}, {1 << 24, 1 << 24, 3, 3}), "cannot allocate",
                    "16777216x16777216x3x3"));
  EXPECT_TRUE(Fails(Conv2d::Create({}, {data.data(), {6, 2, 3, 3}},
                                   ConstTensorView(data.data(), {5})),
                    "bias has shape 5", "6 output channels"));
  const int8_t byte = 0;
  EXPECT_TRUE(Fails(Conv2d::Create({}, {&byte, {1, 1, 1, 1}}), "weight is int8",
                    "float32"));
}

TEST(Conv2dTest, RunRefusesBadTensorsAndWritesNothing) {
  const Conv2d conv = Ones({3, 2, 3, 3});
  Context context = Context::Create().value();
  std::vector<float> memory(100, 7);
  float* const x = memory.data();
  float* const y = x + 50;
  const ConstTensorView input(x, {1, 2, 4, 4});
  const TensorView output(y, {1, 3, 2, 2});
  const auto add = [&](const ConstTensorView& residual) {
    return conv.Run(context, input, output, {.residual = residual});
  };
  EXPECT_TRUE(Fails(conv.Run(context, {x, {1, 3, 4, 4}}, output), "3 channels",
                    "need 2"));
  EXPECT_TRUE(Fails(conv.Run(context, {x, {2, 4, 4}}, output), "2x4x4",
                    "4 dimensions"));
  EXPECT_TRUE(Fails(conv.Run(context, {x, {1, 2, 4, 2}}, output),
                    "kernel width 3", "input width 2"));
  EXPECT_TRUE(
      Fails(conv.Run(context, {x, {1, 2, 0, 4}}, output), "input height is 0"));
  EXPECT_TRUE(Fails(conv.Run(context, {x, {-1, 2, 4, 4}}, output),
                    "negative dimension -1"));
  EXPECT_TRUE(
      Fails(conv.Run(context, {x, {1LL << 40, 2, 1LL << 40, 4}}, output),
            "overflows"));
  EXPECT_TRUE(Fails(
      conv.Run(context, {static_cast<float*>(nullptr), {1, 2, 4, 4}}, output),
      "input", "null"));
  EXPECT_TRUE(
      Fails(conv.Run(context, input, {y, {1, 3, 4, 4}}), "1x3x4x4", "1x3x2x2"));
  EXPECT_TRUE(Fails(conv.Run(context, input, {x + 31, {1, 3, 2, 2}}),
                    "overlap by 4 bytes"));
  EXPECT_TRUE(Fails(conv.Run(context, input, {y, DType::kInt32, {1, 3, 2, 2}}),
                    "output is int32"));
  EXPECT_TRUE(Fails(add({y + 1, {1, 3, 2, 2}}), "residual and output overlap"));
  EXPECT_TRUE(Fails(add({x, {1, 3, 2, 1}}), "residual has shape 1x3x2x1"));
  EXPECT_TRUE(Fails(add({y, {1, 3, 2, 2}, Layout::kChannelsLast}),
                    "residual is channels-last"));
  EXPECT_TRUE(Fails(conv.Run(context, input, output, {.activation = {6, 0}}),
                    "min 6", "max 0"));
  EXPECT_TRUE(Fails(conv.Run(context, input, output, {.activation = {kNan, 0}}),
                    "min nan"));
  EXPECT_THAT(memory, Each(7));
  EXPECT_TRUE(
      Fails(Ones({1, 1, 1, 1}, {.padding = Padding::Of(1 << 30, 1 << 30)})
                .OutputShape({1, 1, 1, 1}),
            "output shape", "overflows"));
}

}  // namespace
}  // namespace strider::test
