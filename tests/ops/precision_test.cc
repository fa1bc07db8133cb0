// What the float kernels promise, on the inputs that are hardest for each.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "strider/core/isa.h"
#include "strider/ops/conv2d.h"
#include "strider/reference/conv.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/guarded_tensor.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test {
namespace {

using testing::HasSubstr;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr ConvOptions kInt16 = {.algorithm = ConvAlgorithm::kInt16,
                                .precision = Precision::kFast};
constexpr ConvOptions kDirect = {.algorithm = ConvAlgorithm::kDirect};
constexpr ConvOptions kInnerProduct = {.algorithm =
                                           ConvAlgorithm::kInnerProduct};

// Each output channel's weights lose their mean.
void MakeSumsZero(Tensor& weights) {
  const int64_t depth = weights.shape().num_elements() / weights.shape()[0];
  for (int64_t c = 0; c < weights.shape()[0]; ++c) {
    const absl::Span<float> row(weights.data<float>() + c * depth, depth);
    const double mean = std::accumulate(row.begin(), row.end(), 0.0) /
                        static_cast<double>(depth);
    for (float& weight : row) weight -= static_cast<float>(mean);
  }
}

class PrecisionTest : public testing::TestWithParam<Isa> {
 protected:
  Tensor Run(const ConvOptions& options, const Tensor& input,
             const Tensor& weights) {
    const Conv2d conv = Conv2d::Create(options, weights).value();
    kernel_ = conv.KernelName(context_, input.shape()).value();
    if (options.algorithm == ConvAlgorithm::kInt16) {
      EXPECT_THAT(kernel_, HasSubstr("_i16/"));
    }
    const GuardedTensor output(DType::kFloat32,
                               conv.OutputShape(input.shape()).value(),
                               Layout::kChannelsLast);
    EXPECT_OK(conv.Run(context_, input, output.view()));
    return Tensor::CopyOf(output.view(), Layout::kContiguous).value();
  }

  reference::Comparison Compare(const ConvOptions& options, const Tensor& input,
                                const Tensor& weights) {
    return reference::Compare({options, input, weights},
                              Run(options, input, weights))
        .value();
  }

  void ExpectInnerProductIsAccurate(const Tensor& input,
                                    const Tensor& weights) {
    const reference::Comparison direct = Compare(kDirect, input, weights);
    const reference::Comparison result = Compare(kInnerProduct, input, weights);
    EXPECT_THAT(kernel_, HasSubstr("_inner_product/"));
    EXPECT_LE(result.relative_l2,
              std::max(result.kRelativeL2Bound, 2 * direct.relative_l2));
    EXPECT_LE(result.worst_element, result.kElementBound) << result.ToString();
  }

  Context context_ = Context::Create({.threads = 2, .isa = GetParam()}).value();
  Random random_{1};
  std::string kernel_;
};

// Each input is its output's weights, so its sum is the norms' product.
TEST_P(PrecisionTest, ParallelRowsAndWeightsDoNotOverflow) {
  for (const int64_t depth : {1, 2, 5, 1000, 1024, 1025, 4097, 40000}) {
    Tensor weights = random_.Floats({5, depth, 1, 1});
    float* w = weights.data<float>();
    std::fill_n(w, depth, 1.0F);
    std::fill_n(w + depth, depth, -0.37F);
    std::fill_n(w + 2 * depth, depth, 0.0F);
    w[2 * depth] = 3;
    std::fill_n(w + 3 * depth, std::min<int64_t>(depth, 4), 1000.0F);
    const reference::Comparison result = Compare(kInt16, weights, weights);
    EXPECT_TRUE(result.ok_for_fast()) << depth << ": " << result.ToString();
  }
}

TEST_P(PrecisionTest, TheErrorDoesNotGrowWithTheDepth) {
  for (const int64_t depth : {64, 1024, 30000}) {
    EXPECT_LE(Compare(kInt16, random_.Floats({1, depth, 3, 3}),
                      random_.Floats({20, depth, 2, 2}))
                  .relative_l2,
              4e-4)
        << depth;
  }
}

TEST_P(PrecisionTest, EachPixelIsAccurateWhateverItsSize) {
  const Tensor weights = random_.Floats({24, 200, 1, 1});
  for (const float size : {1e-33F, 1e-20F, 1e-9F, 1e9F, 1e20F, 1e35F}) {
    Tensor both = random_.Floats({2, 200, 1, 1});
    Tensor alone = random_.Floats({1, 200, 1, 1}, size);
    std::copy_n(alone.data<float>(), 200, both.data<float>());
    EXPECT_LE(Compare(kInt16, alone, weights).relative_l2, 4e-4) << size;
    const Tensor first = Run(kInt16, alone, weights);
    EXPECT_TRUE(std::equal(first.data<float>(), first.data<float>() + 24,
                           Run(kInt16, both, weights).data<float>()))
        << size;
  }
}

TEST_P(PrecisionTest, NanAndInfinityReachTheSameOutputsAsInFloat32) {
  for (const int64_t side : {1, 2}) {
    Tensor input = random_.Floats({2, 128, 9, 16});
    Tensor weights = random_.Floats({64, 128, side, side});
    float* x = input.data<float>();
    x[3] = kInfinity;
    x[9 * 16 * 5 + 40] = -kInfinity;
    x[9 * 16 * 200 + 77] = std::nanf("");
    // Far too small for 16 bits, but an infinity sees its sign.
    weights.data<float>()[0] = -1e-9F;
    for (const ConvOptions& options :
         {kInt16, ConvOptions{.precision = Precision::kFast}, ConvOptions{},
          kInnerProduct}) {
      const reference::Comparison result = Compare(options, input, weights);
      EXPECT_TRUE(result.ok_for_fast()) << kernel_ << ": " << result.ToString();
    }
  }
}

TEST_P(PrecisionTest, SeveralInfinitiesInAPixelGiveNan) {
  Tensor input = random_.Floats({1, 40, 1, 1});
  input.data<float>()[1] = input.data<float>()[30] = kInfinity;
  const Tensor output = Run(kInt16, input, random_.Floats({20, 40, 1, 1}));
  EXPECT_THAT(output.elements<float>(), testing::Each(testing::IsNan()));
}

// Unlike a scaled block's, the error of each product is its own.
TEST_P(PrecisionTest, Float32KeepsItsBoundWithOneHugeChannel) {
  Tensor input = random_.Floats({1, 128, 8, 16});
  Tensor weights = random_.Floats({128, 128, 1, 1});
  for (int64_t i = 0; i < 128; ++i) {
    input.data<float>()[i] *= 1e6F;
    weights.data<float>()[i * 128] = 0;
  }
  EXPECT_LE(Compare({}, input, weights).relative_l2, 1e-6);
  EXPECT_EQ(kernel_ == "pointwise_bf16x6/amx", GetParam() == Isa::kAmx)
      << kernel_;
}

TEST_P(PrecisionTest, WhatGainsNothingStaysInFloat32) {
  const ConvOptions fast = {.groups = 32, .precision = Precision::kFast};
  EXPECT_TRUE(Compare(fast, random_.Floats({1, 32, 9, 9}),
                      random_.Floats({32, 1, 3, 3}))
                  .ok());
  EXPECT_THAT(kernel_, testing::StartsWith("depthwise/"));

  Tensor weights = random_.Floats({64, 256, 1, 1});
  weights.data<float>()[7] = kInfinity;
  Run({.precision = Precision::kFast}, random_.Floats({1, 256, 9, 9}), weights);
  EXPECT_THAT(kernel_, testing::StartsWith("pointwise/"));
  EXPECT_THAT(Conv2d::Create(kInt16, weights).status().message(),
              HasSubstr("finite weights"));
  EXPECT_THAT(Conv2d::Create({.algorithm = ConvAlgorithm::kInt16}, weights)
                  .status()
                  .message(),
              HasSubstr("needs precision fast"));
}

// An even row takes the identity, and one with a huge channel plain sums.
TEST_P(PrecisionTest, TheInnerProductRoundsDifferentlyOnlyWhereItMay) {
  Tensor input = random_.Floats({2, 96, 1, 1});
  Tensor weights = random_.Floats({48, 96, 1, 1});
  for (float& weight : weights.elements<float>())
    weight += std::copysign(0.1F, weight);
  input.data<float>()[96] = 1e6F;
  const Tensor direct = Run(kDirect, input, weights);
  const Tensor result = Run(kInnerProduct, input, weights);
  const auto same = [&](int64_t image) {
    return direct.elements<float>().subspan(image * 48, 48) ==
           result.elements<float>().subspan(image * 48, 48);
  };
  EXPECT_FALSE(same(0));
  EXPECT_TRUE(same(1));
}

TEST_P(PrecisionTest, TheInnerProductBearsHugeChannels) {
  for (const int64_t depth : {6, 64, 1024, 2500}) {
    for (const int64_t huge : {int64_t{1}, depth / 2}) {
      // How many of the outputs give the huge channels no weight.
      for (const int64_t blind : {0, 1, 50}) {
        SCOPED_TRACE(testing::Message()
                     << depth << " " << huge << " " << blind);
        Tensor input = random_.Floats({1, depth, 2, 4});
        Tensor weights = random_.Floats({50, depth, 1, 1});
        for (float& x : input.elements<float>().first(huge * 8)) x *= 1e6F;
        for (int64_t c = 0; c < blind; ++c)
          std::fill_n(weights.data<float>() + c * depth, huge, 0.0F);
        ExpectInnerProductIsAccurate(input, weights);
      }
    }
  }
}

TEST_P(PrecisionTest, TheInnerProductBearsALargeMean) {
  for (const int64_t depth : {30, 256, 1024, 3000}) {
    for (const float mean : {1.0F, 1000.0F}) {
      SCOPED_TRACE(testing::Message() << depth << " " << mean);
      Tensor input = random_.Floats({1, depth, 4, 4});
      Tensor weights = random_.Floats({50, depth, 1, 1});
      for (float& x : input.elements<float>()) x += mean;
      ExpectInnerProductIsAccurate(input, weights);
      MakeSumsZero(weights);
      ExpectInnerProductIsAccurate(input, weights);
    }
  }
}

TEST_P(PrecisionTest, TheInnerProductBearsRowsAndColumnsOfAnySize) {
  Tensor weights = random_.Floats({24, 200, 1, 1});
  for (float& weight : weights.elements<float>().first(200)) weight *= 1e-4F;
  for (const float size : {0.0F, 1e-30F, 1e-9F, 1e9F, 1e35F}) {
    SCOPED_TRACE(size);
    Tensor both = random_.Floats({2, 200, 1, 1});
    const Tensor alone = random_.Floats({1, 200, 1, 1}, size);
    std::copy_n(alone.data<float>(), 200, both.data<float>());
    ExpectInnerProductIsAccurate(alone, weights);
    EXPECT_EQ(Run(kInnerProduct, both, weights).elements<float>().first(24),
              Run(kInnerProduct, alone, weights).elements<float>());
  }
}

TEST_P(PrecisionTest, FloatsKeepTheirBoundAtBothEndsOfTheRange) {
  const auto check = [&](ConvOptions options, const Shape& from,
                         const Shape& filter) {
    for (const auto& [size, weight] : {std::pair{3e36F, 0.1F},
                                       {3e36F, 1e-36F},
                                       {1e-36F, 0.1F},
                                       {1e-36F, 1e36F},
                                       {1.0F, 1e-36F},
                                       {1e-20F, 1e-15F}}) {
      const reference::Comparison result = Compare(
          options, random_.Floats(from, size), random_.Floats(filter, weight));
      EXPECT_TRUE(result.ok()) << kernel_ << " " << size << " " << weight
                               << ": " << result.ToString();
    }
  };
  for (const auto& [name, shapes] : SchemeConvCases(/*integer=*/false)) {
    // The same tiles, with fewer sums to check.
    Shape input = shapes.input;
    Shape filter = shapes.weights;
    if (shapes.options.groups == 1) {
      input[1] = filter[1] = std::min<int64_t>(filter[1], 32);
      filter[0] = std::min<int64_t>(filter[0], 16);
    }
    check(shapes.options, input, filter);
  }
  check(kInnerProduct, {1, 32, 6, 6}, {16, 32, 3, 3});
  check({}, {1, 32, 30, 30}, {32, 32, 3, 3});
}

TEST_P(PrecisionTest, ATinyImageIsAccurateBesideAUsualOne) {
  const ConvOptions winograd = {.algorithm = ConvAlgorithm::kWinograd};
  const Tensor weights = random_.Floats({16, 16, 3, 3});
  const Tensor tiny = random_.Floats({1, 16, 14, 14}, 1e-36F);
  Tensor both = random_.Floats({2, 16, 14, 14});
  std::ranges::copy(tiny.elements<float>(), both.data<float>());
  const Tensor output = Run(winograd, both, weights);
  EXPECT_TRUE(reference::Compare({winograd, tiny, weights},
                                 {output.data<float>(), {1, 16, 12, 12}})
                  ->ok());
}

// The relative error is then large in any order, and the manual's bound is on
// the sizes of the products.
TEST_P(PrecisionTest, WhereSumsCancelTheErrorFollowsTheProducts) {
  for (const auto& [algorithm, side] : {std::pair{ConvAlgorithm::kDirect, 3},
                                        {ConvAlgorithm::kWinograd, 3},
                                        {ConvAlgorithm::kStrassen, 1}}) {
    Tensor input = random_.Floats({1, 128, 14, 14});
    Tensor weights = random_.Floats({64, 128, side, side});
    for (float& x : input.elements<float>()) x += 1000;
    MakeSumsZero(weights);
    EXPECT_LE(Compare({.algorithm = algorithm}, input, weights).worst_element,
              algorithm == ConvAlgorithm::kDirect ? 2e-7 : 2e-6)
        << kernel_;
  }
}

// A running sum of these would be out by a hundredth.
TEST_P(PrecisionTest, AMillionLikeProductsDoNotDrift) {
  for (const auto& [input_shape, filter] :
       {std::pair<Shape, Shape>{{1, 1000001, 1, 1}, {1, 1000001, 1, 1}},
        {{1, 1, 1000, 1000}, {1, 1, 1000, 1000}},
        {{1, 100001, 1, 2}, {17, 100001, 1, 1}}}) {
    Tensor input = Tensor::Allocate(DType::kFloat32, input_shape).value();
    Tensor weights = Tensor::Allocate(DType::kFloat32, filter).value();
    std::ranges::fill(input.elements<float>(), 200.1F);
    std::ranges::fill(weights.elements<float>(), 0.7F);
    for (const ConvOptions& options : {ConvOptions{}, kInnerProduct})
      EXPECT_LE(Compare(options, input, weights).relative_l2, 1e-5) << kernel_;
  }
}

INSTANTIATE_TEST_SUITE_P(EachIsa, PrecisionTest,
                         testing::ValuesIn(SupportedIsas().begin(),
                                           SupportedIsas().end()),
                         [](const auto& info) { return IsaName(info.param); });

}  // namespace
}  // namespace strider::test
