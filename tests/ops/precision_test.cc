// What the kernels that cut floats into narrower factors promise, on the inputs
// that are hardest for them.

#include <algorithm>
#include <cmath>
#include <limits>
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
         {kInt16, ConvOptions{.precision = Precision::kFast}, ConvOptions{}}) {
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

INSTANTIATE_TEST_SUITE_P(EachIsa, PrecisionTest,
                         testing::ValuesIn(SupportedIsas().begin(),
                                           SupportedIsas().end()),
                         [](const auto& info) { return IsaName(info.param); });

}  // namespace
}  // namespace strider::test
