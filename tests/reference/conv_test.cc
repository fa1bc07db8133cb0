// The references judge everything else, so these values are worked out by hand.

#include "strider/reference/conv.h"

#include <cmath>
#include <set>
#include <vector>

#include "strider/reference/quantized_conv.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::reference {
namespace {

using test::Fails;
using Floats = std::vector<float>;
using Bytes = std::vector<uint8_t>;
using Weights = std::vector<int8_t>;

template <typename T, typename Problem>
std::vector<T> Outputs(const Problem& conv, const Shape& shape,
                       Layout layout = Layout::kContiguous) {
  std::vector<T> output(shape.num_elements());
  EXPECT_OK(Compute(conv, {output.data(), shape, layout}));
  return output;
}

TEST(ReferenceConv, PutsOddSamePaddingAtTheBottomAndRight) {
  const Floats x = {1, 2, 3, 4}, w = {1, 1, 1, 1};
  const Conv conv = {ConvOptions{.padding = Padding::Same()},
                     {x.data(), {1, 1, 2, 2}},
                     {w.data(), {1, 1, 2, 2}}};
  EXPECT_EQ(Outputs<float>(conv, {1, 1, 2, 2}), (Floats{10, 6, 7, 4}));
}

TEST(ReferenceConv, FollowsStrideDilationGroupsAndLayout) {
  // The channels are 1..5 and 10..50.
  const Floats x = {1, 10, 2, 20, 3, 30, 4, 40, 5, 50}, w = {1, 2, -1, 3};
  const Conv conv = {ConvOptions{{1, 2}, {.left = 1}, {1, 2}, 2},
                     {x.data(), {1, 2, 1, 5}, Layout::kChannelsLast},
                     {w.data(), {2, 1, 1, 2}}};
  EXPECT_EQ(Outputs<float>(conv, {1, 2, 1, 2}), (Floats{4, 10, 60, 100}));
  EXPECT_EQ(Outputs<float>(conv, {1, 2, 1, 2}, Layout::kChannelsLast),
            (Floats{4, 60, 10, 100}));
  EXPECT_TRUE(Fails(Compare(conv, {x.data(), {1, 2, 1, 5}}), "1x2x1x2"));
}

TEST(ReferenceConv, SlidesAlongTheDepthFirst) {
  const Floats x = {1, 2, 3, 4, 5, 6}, w = {1, 10};
  const Conv conv = {ConvolutionOptions{{{.pad_after = 1}, {}, {}}},
                     {x.data(), {1, 1, 3, 1, 2}},
                     {w.data(), {1, 1, 2, 1, 1}}};
  EXPECT_EQ(Outputs<float>(conv, {1, 1, 3, 1, 2}),
            (Floats{31, 42, 53, 64, 5, 6}));
}

TEST(ReferenceConv, TransposedSpreadsEachInputAndThenCrops) {
  // In full, the two outputs are 1 2 13 20 30 and 4 5 46 50 60.
  const Floats x = {1, 10}, w = {1, 2, 3, 4, 5, 6};
  const ConvAxis axis = {.stride = 2, .pad_before = 1, .pad_after = -1};
  const Conv conv = {ConvolutionOptions{.axes = {axis}, .transposed = true},
                     {x.data(), {1, 1, 2}},
                     {w.data(), {1, 2, 3}}};
  EXPECT_EQ(Outputs<float>(conv, {1, 2, 5}),
            (Floats{2, 13, 20, 30, 0, 5, 46, 50, 60, 0}));
}

TEST(ReferenceConv, TransposedWeightsAreByInputChannel) {
  const Floats x = {1, 10, 100, 1000}, w = {1, 2, 3, 4, 5, 6, 7, 8};
  const Conv conv = {
      ConvolutionOptions{.axes = {{}}, .groups = 2, .transposed = true},
      {x.data(), {1, 4, 1}},
      {w.data(), {4, 2, 1}}};
  EXPECT_EQ(Outputs<float>(conv, {1, 4, 1}), (Floats{31, 42, 7500, 8600}));
}

TEST(ReferenceConv, JudgesEachElementAfterBiasResidualAndClamp) {
  const Floats x = {NAN, -9, 2}, w = {2}, bias = {-1}, residual = {0, 3, 4};
  const Shape shape = {1, 1, 1, 3};
  const Conv conv = {.input = {x.data(), shape},
                     .weights = {w.data(), {1, 1, 1, 1}},
                     .bias = ConstTensorView(bias.data(), {1}),
                     .residual = ConstTensorView(residual.data(), shape),
                     .min = 0};
  ASSERT_OK_AND_ASSIGN(const Element last, ElementAt(conv, {0, 0, 0, 2}));
  EXPECT_EQ(last.value, 7);
  EXPECT_EQ(last.magnitude, 9);

  const auto compare = [&](const Floats& y) {
    return Compare(conv, {y.data(), shape}).value();
  };
  EXPECT_TRUE(compare({NAN, 0, 7}).ok());
  EXPECT_FALSE(compare({0, 0, 7}).ok());
  EXPECT_FALSE(compare({NAN, NAN, 7}).ok());
  EXPECT_FALSE(compare({NAN, 0, 7.0001F}).ok());
  EXPECT_DOUBLE_EQ(compare({NAN, 0, 8}).relative_l2, 1.0 / 7);
  EXPECT_DOUBLE_EQ(compare({NAN, 0, 8}).worst_element, 1.0 / 22);
}

TEST(ReferenceSample, CoversEveryChannelAndTheCornersOfTheLastImage) {
  std::set<int64_t> channels, corners;
  ForEachIndex({9, 50, 30, 20}, {.count = 1}, [&](const Index& at) {
    channels.insert(at.channel);
    if (at.image == 8 && at.row % 29 == 0 && at.column % 19 == 0) {
      corners.insert(at.row + at.column);
    }
  });
  EXPECT_EQ(channels.size(), 50);
  EXPECT_EQ(corners, (std::set<int64_t>{0, 19, 29, 48}));
}

TEST(ReferenceQuantizedConv, RoundsHalfToEvenAndCountsMismatches) {
  const Bytes x = {1, 3, 5, 7}, wrong = {1, 2, 3, 8};
  const Weights w = {1};
  const Shape shape = {1, 1, 1, 4};
  const QuantizedConv conv = {.input = {x.data(), shape},
                              .weights = {w.data(), {1, 1, 1, 1}},
                              .quantization = Quantization::PerTensor({}),
                              .output_params = {2, 1}};
  EXPECT_EQ(Outputs<uint8_t>(conv, shape), (Bytes{1, 3, 3, 5}));
  ASSERT_OK_AND_ASSIGN(const Mismatches found,
                       Compare(conv, {wrong.data(), shape}));
  EXPECT_EQ(found.count, 2);
  EXPECT_EQ(found.worst_steps, 3);
}

TEST(ReferenceQuantizedConv, AppliesZeroPointsResidualAndSaturation) {
  const Weights x = {-3}, w = {3, -100, 100};
  const Bytes residual = {30, 30, 30};
  const Shape shape = {1, 3, 1, 1};
  QuantizedConv conv = {
      .input = {x.data(), {1, 1, 1, 1}},
      .input_params = {1, -10},
      .weights = {w.data(), {3, 1, 1, 1}},
      .quantization = Quantization::PerChannel({{1, 2}, {1, 0}, {1, 0}}),
      .residual = ConstTensorView(residual.data(), shape),
      .residual_params = {0.5F, 10},
      .output_params = {1, 3}};
  EXPECT_EQ(Outputs<int8_t>(conv, shape), (Weights{20, -128, 127}));
  conv.relu = true;
  EXPECT_EQ(Outputs<uint8_t>(conv, shape), (Bytes{20, 3, 255}));
}

}  // namespace
}  // namespace strider::reference
