// Known answers, the edges of each proof of exactness, and refusals.

#include "strider/quant/quantized_conv2d.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "strider/tests/support/guarded_tensor.h"
#include "strider/tests/support/heap_counter.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::StartsWith;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInf = std::numeric_limits<float>::infinity();

// A single value stands for a tensor full of it.
struct Case {
  Shape input_shape = {1, 1, 1, 1};
  std::vector<uint8_t> input = {1};
  QParams input_params;
  Shape weight_shape = {1, 1, 1, 1};
  std::vector<int8_t> weights = {1};
  QParams weight_params;
  std::optional<float> bias;
  ConvOptions options;
  QParams output_params;
  QuantizedPostOps post;
};

class QuantizedConv2dTest : public testing::TestWithParam<Isa> {
 protected:
  absl::StatusOr<std::vector<uint8_t>> Try(Case c) {
    c.input.resize(c.input_shape.num_elements(), c.input.back());
    c.weights.resize(c.weight_shape.num_elements(), c.weights.back());
    const std::vector<float> bias(c.weight_shape[0], c.bias.value_or(0));
    STRIDER_ASSIGN_OR_RETURN(
        const QuantizedConv2d conv,
        QuantizedConv2d::Create(
            c.options, {c.weights.data(), c.weight_shape},
            Quantization::PerTensor(c.weight_params),
            ConstTensorView(bias.data(), {c.weight_shape[0]})));
    STRIDER_ASSIGN_OR_RETURN(shape_, conv.OutputShape(c.input_shape));
    const QuantizedInput input = {{c.input.data(), c.input_shape},
                                  c.input_params};
    kernel_ = conv.KernelName(context_, input).value_or("");
    std::vector<uint8_t> output(shape_.num_elements(), 0xab);
    absl::Status status = conv.Run(
        context_, input, {{output.data(), shape_}, c.output_params}, c.post);
    if (status.ok()) return output;
    EXPECT_THAT(output, Each(0xab));
    return status;
  }

  std::vector<uint8_t> Run(const Case& c) { return Try(c).value(); }

  bool Saturates() const {
    return GetParam() == Isa::kAvx2 || GetParam() == Isa::kAvx512;
  }

  Context context_ = Context::Create({.threads = 2, .isa = GetParam()}).value();
  Shape shape_;  // Of the last output, as is the kernel.
  std::string kernel_;
};

TEST_P(QuantizedConv2dTest, SamePaddingPutsTheOddElementLast) {
  EXPECT_THAT(Run({.input_shape = {1, 1, 2, 2},
                   .input = {1, 2, 3, 4},
                   .weight_shape = {1, 1, 2, 2},
                   .options = {.padding = Padding::Same()}}),
              ElementsAre(10, 6, 7, 4));
}

TEST_P(QuantizedConv2dTest, AnEmptyBatchGivesAnEmptyOutput) {
  EXPECT_THAT(Run({.input_shape = {0, 2, 4, 4}, .weight_shape = {3, 2, 3, 3}}),
              testing::IsEmpty());
  EXPECT_EQ(shape_, Shape({0, 3, 2, 2}));
}

TEST_P(QuantizedConv2dTest, TheStemOnOnes) {
  const std::vector<uint8_t> output =
      Run({.input_shape = {1, 3, 224, 224},
           .weight_shape = {64, 3, 7, 7},
           .bias = 1,
           .options = {.stride = {2, 2}, .padding = Padding::Of(3, 3)},
           .post = {.relu = true}});
  EXPECT_EQ(shape_, Shape({1, 64, 112, 112}));
  EXPECT_EQ(output[0], 49);
  EXPECT_EQ(output[56 * 112 + 56], 148);
  EXPECT_EQ(std::accumulate(output.begin(), output.end(), int64_t{0}),
            117'017'344);
}

TEST_P(QuantizedConv2dTest, LargeProductsDoNotSaturate) {
  EXPECT_THAT(Run({.input_shape = {1, 2, 1, 1},
                   .input = {250},
                   .weight_shape = {1, 2, 1, 1},
                   .weights = {120},
                   .output_params = {400}}),
              ElementsAre(150));
  EXPECT_THAT(Run({.input_shape = {1, 64, 3, 3},
                   .input = {255},
                   .weight_shape = {1, 64, 3, 3},
                   .weights = {127},
                   .output_params = {1e5}}),
              ElementsAre(187));
}

TEST_P(QuantizedConv2dTest, PaddingHoldsTheZeroPoint) {
  EXPECT_THAT(Run({.input_shape = {1, 1, 2, 2},
                   .input = {101},
                   .input_params = {1, 100},
                   .weight_shape = {1, 1, 3, 3},
                   .options = {.padding = Padding::Of(1, 1)}}),
              ElementsAre(4, 4, 4, 4));
}

TEST_P(QuantizedConv2dTest, TiesRoundToEvenBeforeTheZeroPointIsAdded) {
  EXPECT_THAT(Run({.input_shape = {1, 1, 1, 4},
                   .input = {1, 3, 5, 7},
                   .output_params = {2, 1}}),
              ElementsAre(1, 3, 3, 5));
}

TEST_P(QuantizedConv2dTest, ExtremeScalesStayRight) {
  EXPECT_THAT(Run({.input = {10}, .bias = 3, .output_params = {1e-9F}}),
              ElementsAre(255));
  EXPECT_THAT(Run({.input = {10},
                   .input_params = {0.01F},
                   .weight_params = {1e-8F},
                   .bias = 3,
                   .output_params = {0.1F}}),
              ElementsAre(30));
}

TEST_P(QuantizedConv2dTest, AddsAResidualWithItsOwnScale) {
  uint8_t residual = 30;
  EXPECT_THAT(
      Run({.input = {7},
           .output_params = {1, 3},
           .post = {.residual = QuantizedInput{{&residual, {1, 1, 1, 1}},
                                               {0.5F, 10}}}}),
      ElementsAre(20));
  EXPECT_EQ(residual, 30);
}

TEST_P(QuantizedConv2dTest, SumsAreExactUpToInt32AndRefusedBeyond) {
  const auto channels = [](int64_t count, uint8_t input) {
    return Case{.input_shape = {1, count, 1, 1},
                .input = {input},
                .weight_shape = {1, count, 1, 1},
                .weights = {127},
                .output_params = {0x1p24F}};
  };
  EXPECT_THAT(Run(channels(66'311, 255)), ElementsAre(128));  // 2^31 - 1,913
  EXPECT_TRUE(
      Fails(Try(channels(66'312, 255)), "overflow int32", "2147514120"));
  EXPECT_TRUE(Fails(Try(channels(140'000, 127)), "overflow int32", "140000"));
}

// The bias cancels the sum, so that an error of one shows.
TEST_P(QuantizedConv2dTest,
       AFewLargeWeightsDoNotMakeTheFastInstructionsSaturate) {
  // Each on both sides of what two products, or four, can sum to in int16.
  for (const int weight : {32, 33, 64, 65, 127, -32, -33, -64, -65, -128}) {
    for (const int input : {127, 128, 255}) {
      // One output channel has a kernel of its own.
      for (const int64_t outputs : {1, 32}) {
        std::vector<int8_t> weights(outputs * 256, 1);
        for (int64_t output = 0; output < outputs; ++output)
          std::fill_n(weights.begin() + output * 256 + 16, 8, weight);
        EXPECT_THAT(Run({.input_shape = {1, 256, 1, 1},
                         .input = {static_cast<uint8_t>(input)},
                         .weight_shape = {outputs, 256, 1, 1},
                         .weights = weights,
                         .bias = -input * (8 * weight + 248),
                         .output_params = {1, 100}}),
                    Each(100));
      }
      if (Saturates()) {
        EXPECT_THAT(kernel_, StartsWith("pointwise_i8x2/"));
      }
    }
  }
}

TEST_P(QuantizedConv2dTest,
       WinogradTakesTheLargerSquareExactlyAsFarAsItIsExact) {
  const auto run = [&](int64_t channels, int8_t weight, int32_t zero_point) {
    // The input's zero point takes off all but 1 of each 255.
    EXPECT_THAT(Run({.input_shape = {13, channels, 6, 6},
                     .input = {255},
                     .input_params = {1, 254},
                     .weight_shape = {32, channels, 3, 3},
                     .weights = {weight},
                     .weight_params = {1, zero_point},
                     .bias = -9 * channels * (weight - zero_point),
                     .options = {.algorithm = ConvAlgorithm::kWinograd},
                     .output_params = {1, 100}}),
                Each(100));
    return kernel_;
  };
  // Sums of 25 bits.
  EXPECT_THAT(run(115, 127, 0), StartsWith("winograd4_"));
  EXPECT_THAT(run(116, 127, 0), StartsWith("winograd4x2_"));
  EXPECT_THAT(run(114, -128, 0), StartsWith("winograd4_"));
  EXPECT_THAT(run(115, -128, 0), StartsWith("winograd4x2_"));
  // Transformed weights of 15 bits.
  EXPECT_THAT(run(32, 127, -100), StartsWith("winograd4_"));
  EXPECT_THAT(run(32, 127, -101), StartsWith("winograd4x2_"));
}

TEST_P(QuantizedConv2dTest, TheProofSeesPaddingAndTheLastValue) {
  // Only the padding is large.
  EXPECT_THAT(Run({.input_shape = {1, 4, 1, 1},
                   .input = {0},
                   .input_params = {1, 255},
                   .weight_shape = {1, 4, 3, 3},
                   .weights = {127},
                   .bias = 4 * 255 * 127,
                   .options = {.padding = Padding::Same()},
                   .output_params = {1, 100}}),
              ElementsAre(100));
  std::vector<uint8_t> input(300'001L * 2, 127);
  input.back() = 255;
  EXPECT_EQ(Run({.input_shape = {1, 2, 1, 300'001},
                 .input = input,
                 .weight_shape = {1, 2, 1, 1},
                 .weights = {127},
                 .bias = -382 * 127,
                 .output_params = {1, 100}})
                .back(),
            100);
}

TEST_P(QuantizedConv2dTest, DepthwiseSumsAreExactPastWhatAFloatHolds) {
  const auto taps = [](int64_t count) {
    return Case{.input_shape = {1, 2, 1, count},
                .input = {255},
                .weight_shape = {2, 1, 1, count},
                .weights = {127},
                .bias = static_cast<float>(-count * 255 * 127),
                .options = {.groups = 2},
                .output_params = {1, 100}};
  };
  // On both sides of 2^24.
  for (const int64_t count : {518, 600}) {
    EXPECT_THAT(Run(taps(count)), ElementsAre(100, 100));
    EXPECT_THAT(kernel_, StartsWith("depthwise_i"));
  }
}

TEST_P(QuantizedConv2dTest, RefusesBadScalesAndWritesNothing) {
  const uint8_t byte = 0;
  const auto residual = [&](QParams params) {
    return Case{
        .post = {.residual = QuantizedInput{{&byte, {1, 1, 1, 1}}, params}}};
  };
  for (const float scale : {0.0F, -1.0F, kInf, kNan}) {
    EXPECT_TRUE(Fails(Try({.input_params = {scale}}), "input scale is",
                      "positive and finite"));
    EXPECT_TRUE(Fails(Try({.weight_params = {scale}}), "weight scale is"));
    EXPECT_TRUE(Fails(Try({.output_params = {scale}}), "output scale is"));
    EXPECT_TRUE(Fails(Try(residual({scale})), "residual scale is"));
  }
  EXPECT_TRUE(Fails(Try({.input_params = {1, 256}}), "input zero point is 256",
                    "0 to 255"));
  EXPECT_TRUE(Fails(Try({.weight_params = {1, 128}}),
                    "weight zero point is 128", "-128 to 127"));
  EXPECT_TRUE(
      Fails(Try({.output_params = {1, -1}}), "output zero point is -1"));
  EXPECT_TRUE(Fails(Try(residual({1, 300})), "residual zero point is 300"));
  EXPECT_TRUE(Fails(Try(residual({1e37F})), "residual scale is 1e+37"));
  EXPECT_TRUE(Fails(Try({.input_params = {1e-20F}, .weight_params = {1e-20F}}),
                    "1e-20", "normal"));
  EXPECT_TRUE(Fails(Try({.input_params = {1e30F}, .output_params = {1e-30F}}),
                    "1e-30", "normal"));
  EXPECT_TRUE(
      Fails(Try({.input_params = {1e-30F}, .bias = 1e30F}), "bias 1e+30"));
  EXPECT_TRUE(Fails(Try({.bias = kNan}), "bias of channel 0 is nan"));
  EXPECT_TRUE(
      Fails(Try({.options = {.stride = {0, 1}}}), "stride height is 0"));
  EXPECT_TRUE(Fails(Try({.options = {.algorithm = ConvAlgorithm::kWinograd}}),
                    "1x1", "Winograd needs 3x3"));
  EXPECT_TRUE(Fails(Try({.weight_shape = {1, 1, 5, 5},
                         .options = {.algorithm = ConvAlgorithm::kWinograd}}),
                    "5x5", "would not be exact"));
  EXPECT_TRUE(Fails(Try({.input_shape = {1, 2, 1, 1}}), "2 channels"));
}

TEST_P(QuantizedConv2dTest, OncePreparedNoInputCausesPacking) {
  const std::vector<int8_t> weights(16L * 16, 127);
  const Shape shape = {1, 16, 8, 8};
  const QuantizedConv2d conv =
      QuantizedConv2d::Create({}, {weights.data(), {16, 16, 1, 1}},
                              Quantization::PerTensor({}))
          .value();
  ASSERT_OK(conv.Prepare(context_, shape));
  const int64_t packed_and_scratch = AllocatedBytes();
  std::vector<uint8_t> output(shape.num_elements());
  for (const int value : {255, 1}) {
    const std::vector<uint8_t> input(output.size(), value);
    const auto run = [&] {
      EXPECT_TRUE(
          conv.Run(context_, {{input.data(), shape}}, {{output.data(), shape}})
              .ok());
    };
    run();
    EXPECT_EQ(AllocatedBytes() - context_.scratch_bytes(), packed_and_scratch);
    EXPECT_EQ(CountAllocations(run), 0);
  }
}

INSTANTIATE_TEST_SUITE_P(EveryIsa, QuantizedConv2dTest,
                         testing::ValuesIn(SupportedIsas()),
                         [](const auto& test) { return IsaName(test.param); });

TEST(PrepackTest, UnpackGivesBackWhatWasPacked) {
  const std::vector<int8_t> values = {-128, 127, 3, 4, 5, 6, 7, 8};
  const ConstTensorView weights(values.data(), {2, 2, 1, 2},
                                Layout::kChannelsLast);
  const std::vector<float> bias = {0.5F, -2};
  const Quantization quantization =
      Quantization::PerChannel({{0.1F, -3}, {0.2F, 90}});
  const ConvOptions options = {
      .stride = {2, 1}, .padding = Padding::Same(), .dilation = {3, 1}};
  ASSERT_OK_AND_ASSIGN(
      const QuantizedConv2d::Unpacked unpacked,
      QuantizedConv2d::Create(options, weights, quantization,
                              ConstTensorView(bias.data(), {2}))
          ->Unpack());
  EXPECT_TRUE(SameBits(unpacked.weights, weights));
  EXPECT_EQ(unpacked.quantization, quantization);
  EXPECT_EQ(unpacked.options, options);
  EXPECT_THAT(unpacked.bias.value().elements<float>(), ElementsAre(0.5F, -2));
  EXPECT_FALSE(QuantizedConv2d::Create({}, weights, quantization)
                   ->Unpack()
                   ->bias.has_value());
}

TEST(PrepackTest, RefusesWeightsThatDoNotFitTheirScales) {
  const std::vector<int8_t> values(6);
  const auto create = [&](const Quantization& quantization) {
    return QuantizedConv2d::Create({}, {values.data(), {2, 3, 1, 1}},
                                   quantization);
  };
  EXPECT_TRUE(Fails(create(Quantization::PerChannel({{}, {}, {}})), "3 scales",
                    "2 channels"));
  EXPECT_TRUE(
      Fails(create(Quantization::PerChannel({{}, {}, {}}, 1)), "axis is 1"));
  EXPECT_TRUE(Fails(create(Quantization::PerChannel({{}, {0}})),
                    "scale of channel 1 is 0"));
  EXPECT_TRUE(Fails(create({}), "0 scales"));
  const uint8_t unsigned_weight = 0;
  EXPECT_TRUE(
      Fails(QuantizedConv2d::Create({}, {&unsigned_weight, {1, 1, 1, 1}},
                                    Quantization::PerTensor({})),
            "weight is uint8", "int8"));
}

}  // namespace
}  // namespace strider::test
