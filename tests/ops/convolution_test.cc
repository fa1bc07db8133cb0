// What Convolution promises besides its sums, which conv2d_random_test checks.

#include "strider/ops/convolution.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/guarded_tensor.h"
#include "strider/tests/support/heap_counter.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test {
namespace {

constexpr ConvAxis kTwice = {.stride = 2};

ConvolutionOptions Transposed(std::vector<ConvAxis> axes, int64_t groups = 1) {
  return {std::move(axes), groups, /*transposed=*/true};
}

TEST(Convolution, InTwoDimensionsIsConv2d) {
  Random random(1);
  Context context = Context::Create().value();
  const Tensor weights = random.Floats({32, 16, 3, 3});
  const Tensor input = random.Floats({2, 32, 20, 24});
  const Conv2d planar =
      Conv2d::Create({.padding = {1, 2, 3, 0}, .dilation = {1, 2}, .groups = 2},
                     weights)
          .value();
  const Convolution general =
      Convolution::Create({{{1, 1, 1, 2}, {1, 2, 3, 0}}, 2}, weights).value();
  Tensor expected = random.Floats(planar.OutputShape(input.shape()).value());
  Tensor actual = random.Floats(general.OutputShape(input.shape()).value());
  ASSERT_OK(planar.Run(context, input, expected));
  ASSERT_OK(general.Run(context, input, actual));
  EXPECT_TRUE(SameBits(actual, expected));
  EXPECT_EQ(general.KernelName(context, input.shape()).value(),
            planar.KernelName(context, input.shape()).value());
}

TEST(Convolution, OutputsThatNoTapReachesHoldTheBiasWhateverTheInput) {
  Context context = Context::Create().value();
  const float x[] = {NAN, 1}, w[] = {2, 3}, bias[] = {10};
  float y[7] = {};
  ASSERT_OK(Convolution::Create(
                Transposed({{.stride = 3, .pad_before = -1, .pad_after = -1}}),
                {w, {1, 1, 2}}, ConstTensorView(bias, {1}))
                ->Run(context, {x, {1, 1, 2}}, {y, {1, 1, 7}}));
  EXPECT_THAT(
      y, testing::Pointwise(testing::NanSensitiveFloatEq(),
                            std::vector<float>{10, NAN, NAN, 10, 12, 13, 10}));
}

TEST(Convolution, Int16TakesAKernelWhoseOnlyTapsOnTheMapAreZero) {
  Context context = Context::Create().value();
  const float x[] = {5}, w[] = {1, 0, 1}, bias[] = {10};
  float y[] = {NAN};
  ConvolutionOptions options = {{{.pad_before = 1, .pad_after = 1}}};
  options.algorithm = ConvAlgorithm::kInt16;
  options.precision = Precision::kFast;
  ASSERT_OK(
      Convolution::Create(options, {w, {1, 1, 3}}, ConstTensorView(bias, {1}))
          ->Run(context, {x, {1, 1, 1}}, {y, {1, 1, 1}}));
  EXPECT_EQ(y[0], 10);
}

TEST(Convolution, KeepsTheCropsOfOnlyAFewSizes) {
  Random random(4);
  Context context = Context::Create({.threads = 1}).value();
  const Convolution conv =
      Convolution::Create(Transposed({{}}), random.Floats({16, 16, 1024}))
          .value();
  const auto most_held = [&](int64_t first, int64_t last) {
    int64_t most = 0;
    for (int64_t length = first; length <= last; ++length) {
      EXPECT_OK(conv.Prepare(context, {1, 16, length}));
      most = std::max(most, AllocatedBytes());
    }
    return most;
  };
  const int64_t few = most_held(1, 16);
  EXPECT_LT(most_held(17, 80), 2 * few);
}

TEST(Convolution, AllocatesNothingOnceWarmAndTakesAnEmptyBatch) {
  Random random(2);
  Context context = Context::Create({.threads = 2}).value();
  const std::vector<ConvolutionCase> cases = {
      {{{kTwice}}, {1, 8, 50}, {8, 8, 3}},
      {{{{}, {}, {}}}, {1, 16, 4, 14, 14}, {16, 16, 3, 3, 3}},
      {Transposed({{}, {}}), {1, 100, 1, 1}, {100, 200, 4, 4}},
      {Transposed({kTwice, {.stride = 4}}), {1, 8, 6, 6}, {8, 8, 3, 3}}};
  for (ConvolutionCase shapes : cases) {
    const Convolution conv =
        Convolution::Create(shapes.options, random.Floats(shapes.weights))
            .value();
    for (const int64_t batch : {2, 0}) {
      shapes.input[0] = batch;
      const Tensor input = random.Floats(shapes.input);
      Tensor output = random.Floats(shapes.OutputShape());
      const auto run = [&] {
        EXPECT_OK(conv.Run(context, input, output, {.residual = output}));
      };
      run();
      EXPECT_EQ(CountAllocations(run), 0) << shapes.ToString();
    }
  }
}

TEST(ConvolutionShape, FollowsPyTorch) {
  EXPECT_EQ(
      ConvolutionShape({{{2, 1, 1, 1}}}, {1, 384, 3000}, {8, 384, 3}).value(),
      (Shape{1, 8, 1500}));
  // Padding 1 and output padding 1, in two groups.
  EXPECT_EQ(ConvolutionShape(Transposed({{2, 1, 1, 0}, {3, 2, 0, 0}}, 2),
                             {5, 4, 7, 8}, {4, 3, 3, 3})
                .value(),
            (Shape{5, 6, 14, 26}));
}

TEST(ConvolutionShape, NamesWhatIsWrong) {
  const Shape x = {1, 4, 5}, w = {4, 4, 3};
  const auto shape = ConvolutionShape;
  EXPECT_TRUE(Fails(shape({}, x, w), "number of axes is 0"));
  EXPECT_TRUE(Fails(shape({{{}, {}, {}, {}}}, x, w), "axes is 4", "1 to 3"));
  const ConvolutionOptions plain = {.axes = {ConvAxis()}};
  EXPECT_TRUE(Fails(shape(plain, x, {4, 4, 3, 3}), "4x4x3x3", "3 positive"));
  EXPECT_TRUE(Fails(shape(plain, x, {4, 4, 0}), "4x4x0", "positive"));
  EXPECT_TRUE(Fails(shape(plain, x, {4, -4, 3}), "weight", "negative"));
  EXPECT_TRUE(Fails(shape(plain, {1, 4, 5, 5}, w), "1x4x5x5", "N, C, L"));
  EXPECT_TRUE(Fails(shape(plain, {1, 3, 5}, w), "3 channels", "need 4"));
  EXPECT_TRUE(Fails(shape(plain, {1, 4, 2}, w), "kernel length 3", "2"));
  EXPECT_TRUE(Fails(shape({{{.pad_after = -1}}}, x, w), "padding after is -1"));
  EXPECT_TRUE(
      Fails(shape({{{.stride = 0}, {}, {}}}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}),
            "stride depth is 0"));
  EXPECT_TRUE(Fails(shape(Transposed({kTwice}, 3), x, w), "groups is 3",
                    "4 input channels"));
  EXPECT_TRUE(Fails(shape(Transposed({kTwice}), {1, 4, 0}, w), "length is 0"));
  EXPECT_TRUE(Fails(shape(Transposed({{2, 1, 5, 6}}), x, w), "5 and 6", "11"));
  EXPECT_TRUE(Fails(shape(Transposed({{.pad_before = INT64_MIN}}), x, w),
                    "padding before"));
  EXPECT_TRUE(Fails(shape(Transposed({{.stride = 65537}}), x, w), "65537",
                    "limit is 65536"));
  EXPECT_TRUE(Fails(shape(Transposed({{.stride = 65536}}), x, {4, 512, 1}),
                    "limit is 32768"));
  EXPECT_TRUE(
      Fails(shape(Transposed({{.stride = 65536}}), {1, 4, int64_t{1} << 52}, w),
            "output", "overflows"));
}

TEST(Convolution, RefusesBadTensorsAndWritesNothing) {
  Random random(3);
  Context context = Context::Create().value();
  const Tensor weights = random.Floats({4, 4, 1});
  EXPECT_TRUE(Fails(
      Convolution::Create(Transposed({kTwice}, 2), weights, random.Floats({4})),
      "bias", "8 output channels"));
  ConvolutionOptions winograd = Transposed({kTwice});
  winograd.algorithm = ConvAlgorithm::kWinograd;
  EXPECT_TRUE(Fails(Convolution::Create(winograd, weights), "Winograd needs"));
  for (const bool transposed : {false, true}) {
    const Convolution conv =
        Convolution::Create({{ConvAxis()}, 1, transposed}, weights).value();
    const Tensor input = random.Floats({1, 4, 5});
    Tensor output = random.Floats({1, 4, 5});
    Tensor row = random.Floats({1, 4, 1, 5});
    const Tensor before = Tensor::CopyOf(output, output.layout()).value();
    const Tensor bytes = Tensor::Allocate(DType::kUInt8, {1, 4, 5}).value();
    EXPECT_TRUE(Fails(conv.Run(context, row, output), "input", "1x4x1x5"));
    EXPECT_TRUE(Fails(conv.Run(context, input, row), "output", "1x4x1x5"));
    EXPECT_TRUE(Fails(conv.Run(context, bytes, output), "input", "uint8"));
    EXPECT_TRUE(Fails(conv.Run(context, output, output), "overlap"));
    EXPECT_TRUE(Fails(conv.Run(context, input, output, {row}), "residual"));
    EXPECT_TRUE(Fails(conv.Run(context, input, output, {.activation = {2, 1}}),
                      "min <= max"));
    EXPECT_TRUE(Fails(conv.Prepare(context, {1, 5, 5}), "5 channels"));
    EXPECT_TRUE(Fails(conv.KernelName(context, {1, 5, 5}), "5 channels"));
    EXPECT_TRUE(SameBits(output, before));
  }
}

}  // namespace
}  // namespace strider::test
