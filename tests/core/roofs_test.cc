// The loops that measure the machine must do all the work that they are
// credited with, or every roof would come out too high.

#include <cstdint>
#include <random>

#include "gtest/gtest.h"
#include "strider/core/isa.h"
#include "strider/core/simd/dispatch.h"
#include "strider/measure/loops.h"
#include "strider/tests/support/guarded_tensor.h"

namespace strider {
namespace {

class RoofsTest : public testing::TestWithParam<Isa> {};

TEST_P(RoofsTest, ReadingTakesEachValueOnce) {
  const auto& kernels = KernelsFor<ReadKernels>(GetParam());
  std::mt19937 random(1);
  for (const int64_t size : {256, 768, 4096}) {
    const test::GuardedTensor words(DType::kInt32, {size}, Layout::kContiguous);
    int32_t checksum = 0;
    for (int32_t& word : words.view().elements<int32_t>()) {
      word = static_cast<int32_t>(random());
      checksum ^= word;
    }
    const auto* values = static_cast<const float*>(words.view().raw_data());
    EXPECT_EQ(kernels.one_stream(values, size), checksum) << size;
    EXPECT_EQ(kernels.four_streams(values, size), checksum) << size;
  }
}

// Chain i starts at steps + i, but at 1 in its first lane. A loop returns the
// sum, over the lanes, of the largest chain.
TEST_P(RoofsTest, PeakLoopsHaveTheLanesAndChainsThatTheyCount) {
  const auto& [float32, int8] = DotProductKernelsFor<PeakLoops>(GetParam());
  // Each float step is 3/4 x + 1/4, which takes every lane towards 1.
  const auto lanes = static_cast<int64_t>(float32.run(200));
  ASSERT_TRUE(lanes == 4 || lanes == 8 || lanes == 16) << lanes;
  const int64_t chains = float32.operations_per_step / (2 * lanes);
  EXPECT_EQ(float32.run(1), 1 + (lanes - 1) * (0.75 * chains + 0.25));

  // An integer step adds `steps` times a small x to it.
  EXPECT_EQ(int8.run(1), 2 * (1 + (lanes - 1) * chains));
  EXPECT_EQ(int8.run(2), 3 * 3 * (1 + (lanes - 1) * (chains + 1)));
  const bool has_quads =
      GetParam() != Isa::kPortable && GetParam() != Isa::kNeon;
  EXPECT_EQ(int8.operations_per_step, 2 * lanes * chains * (has_quads ? 4 : 2));
}

INSTANTIATE_TEST_SUITE_P(EveryIsa, RoofsTest,
                         testing::ValuesIn(SupportedIsas()),
                         [](const auto& test) { return IsaName(test.param); });

}  // namespace
}  // namespace strider
