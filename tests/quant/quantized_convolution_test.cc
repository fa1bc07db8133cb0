// What QuantizedConvolution promises besides its sums, which
// quantized_conv2d_random_test checks.

#include "strider/quant/quantized_convolution.h"

#include <cmath>
#include <cstdint>
#include <vector>

#include "strider/tests/support/heap_counter.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test {
namespace {

ConvolutionOptions Upsampling(int64_t groups = 1) {
  return {.axes = {{.stride = 2}}, .groups = groups, .transposed = true};
}

TEST(QuantizedConvolution, GroupsShareScalesAndWarmRunsAllocateNothing) {
  Context context = Context::Create({.threads = 2}).value();
  const int8_t w[] = {1, 1, 3, 3};
  const uint8_t x[] = {11, 12, 13, 14};
  const float bias[] = {0, 0, 0, 100};
  const QuantizedConvolution conv =
      QuantizedConvolution::Create(
          Upsampling(2), {w, {2, 2, 1}},
          Quantization::PerChannel({{1, 0}, {2, 0}}, -2),
          ConstTensorView(bias, {4}))
          .value();
  uint8_t y[12] = {};
  const auto run = [&] {
    EXPECT_OK(conv.Run(context, {{x, {1, 2, 2}}, {1, 10}},
                       {{y, {1, 4, 3}}, {1, 0}}, {.relu = true}));
  };
  run();
  EXPECT_THAT(y,
              testing::ElementsAre(1, 0, 2, 2, 0, 4, 9, 0, 12, 118, 100, 124));
  EXPECT_EQ(CountAllocations(run), 0);
}

TEST(QuantizedConvolution, TakesANegativeChannelAxisInOneDimension) {
  const int8_t w[] = {1, 2};
  EXPECT_OK(QuantizedConvolution::Create(
      {{ConvAxis()}}, {w, {2, 1, 1}}, Quantization::PerChannel({{}, {}}, -3)));
}

TEST(QuantizedConvolution, RefusesBadParameters) {
  Context context = Context::Create().value();
  const std::vector<int8_t> w(2 * 70'000, 127);
  const ConstTensorView weights(w.data(), {2, 3, 2});
  const Quantization plain = Quantization::PerTensor({});
  const auto create = QuantizedConvolution::Create;
  EXPECT_TRUE(Fails(
      create(Upsampling(), weights, Quantization::PerChannel({{}, {}}, 0), {}),
      "axis is 0", "must be 1"));
  EXPECT_TRUE(Fails(
      create(Upsampling(), weights, Quantization::PerChannel({{}, {}}, 1), {}),
      "2 scales", "3 channels"));
  const float bias[] = {0, NAN, 0};
  EXPECT_TRUE(
      Fails(create(Upsampling(), weights, plain, ConstTensorView(bias, {3})),
            "bias of channel 1"));
  EXPECT_TRUE(Fails(create(Upsampling(), {w.data(), {70'000, 1, 2}}, plain, {}),
                    "overflow int32"));
  // Each phase has half of these.
  EXPECT_OK(create(Upsampling(), {w.data(), {35'000, 1, 2}}, plain, {}));

  const QuantizedConvolution conv =
      create(Upsampling(), weights, plain, {}).value();
  const uint8_t x[2] = {};
  uint8_t y[6] = {};
  const ConstTensorView input(x, {1, 2, 1});
  const TensorView output(y, {1, 3, 2});
  EXPECT_TRUE(
      Fails(conv.Run(context, {input, {0, 0}}, {output}), "input scale"));
  EXPECT_TRUE(Fails(conv.KernelName(context, {input, {1, -1}}), "zero point"));
  EXPECT_TRUE(
      Fails(conv.Run(context, {input, {1e30F, 0}}, {output, {1e-30F, 0}}),
            "must be normal"));
  EXPECT_TRUE(Fails(conv.Run(context, {input}, {{y, {1, 2, 3}}}), "1x3x2"));
}

}  // namespace
}  // namespace strider::test
