// How much the pieces of a crop multiply and store. The random tests of the
// convolutions check their sums.

#include "strider/ops/cpu/crop.h"

#include <vector>

#include "gtest/gtest.h"
#include "strider/ops/convolution_geometry.h"
#include "strider/ops/sub_convolutions.h"
#include "strider/tests/support/conv_cases.h"

namespace strider::internal {
namespace {

struct Cost {
  int64_t pieces = 0;
  int64_t products = 0;
  int64_t weights = 0;
};

Cost CostOf(const test::ConvolutionCase& shapes) {
  const ConvolutionGeometry whole =
      ConvolutionGeometry::Create(shapes.options, shapes.weights).value();
  Cost cost;
  const auto add = [&](const ConvFilter& filter) {
    ++cost.pieces;
    cost.products +=
        filter.Images(shapes.input).num_elements() * filter.depth();
    cost.weights += filter.out_channels() * filter.depth();
  };
  for (const SubConvolution& part : SubConvolutionsOf(whole)) {
    if (const auto crop = CropFor(part.filter, shapes.input)) {
      for (const CroppedFilter& piece : PiecesOf(part.filter, *crop))
        add(piece.filter);
    } else {
      add(part.filter);
    }
  }
  return cost;
}

TEST(Crop, TenTimesTheKernelCostsAboutTenTimesAsMuch) {
  for (const ConvAxis axis :
       {ConvAxis{}, ConvAxis{.stride = 3}, ConvAxis{.dilation = 5}}) {
    const auto cost = [&](int64_t taps) {
      return CostOf({{{axis}, 1, true}, {1, 1, 3}, {1, 2, taps}});
    };
    EXPECT_LT(cost(655'360).products, 20 * cost(65'536).products);
    EXPECT_LT(cost(655'360).weights, 3 * 2 * 655'360);
  }
}

TEST(Crop, AGeneratorsFirstLayerMultipliesNoPadding) {
  const Cost cost =
      CostOf({{{{}, {}}, 1, true}, {1, 100, 1, 1}, {100, 512, 4, 4}});
  EXPECT_EQ(cost.products, 100 * 512 * 16);
  EXPECT_EQ(cost.weights, 100 * 512 * 16);
}

TEST(Crop, AnyPaddingLeavesTheWeightsInProportion) {
  const ConvAxis far = {.pad_before = 100'000, .pad_after = 100'000};
  const Cost cost = CostOf({{{far}}, {1, 128, 2}, {128, 128, 64}});
  EXPECT_LE(cost.weights, 3 * 128 * 128 * 64);
  EXPECT_LT(cost.products, int64_t{4} * 200'000 * 128 * 128);
}

TEST(Crop, AKernelThatKeepsTheSizeStaysInOnePiece) {
  const ConvAxis same = {.pad_before = 15, .pad_after = 15};
  const Cost cost = CostOf({{{same, same}}, {1, 64, 7, 7}, {64, 64, 31, 31}});
  EXPECT_EQ(cost.pieces, 1);
  EXPECT_EQ(cost.weights, 64 * 64 * 13 * 13);
}

TEST(Crop, SoDoNarrowLayersThatWouldGainLittle) {
  EXPECT_EQ(
      CostOf({{{{}, {}}, 64, true}, {1, 64, 7, 7}, {64, 1, 31, 31}}).pieces, 1);
  EXPECT_EQ(CostOf({{{{}, {}}, 1, true}, {1, 3, 2000, 1}, {3, 3, 3, 4}}).pieces,
            1);
}

TEST(Crop, ManyOfTheRandomCasesOnSmallMapsAreCut) {
  test::Random random(12);
  int cut = 0;
  int grouped = 0;
  for (int i = 0; i < 100; ++i) {
    const auto shapes = test::ConvolutionCase::DrawOnSmallMap(random);
    const auto whole =
        ConvolutionGeometry::Create(shapes.options, shapes.weights);
    const auto parts = std::ssize(SubConvolutionsOf(whole.value()));
    if (CostOf(shapes).pieces == parts) continue;
    ++cut;
    if (shapes.options.groups > 1) ++grouped;
  }
  EXPECT_GT(cut, 60);
  EXPECT_GT(grouped, 15);
}

}  // namespace
}  // namespace strider::internal
