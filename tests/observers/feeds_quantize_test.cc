// Apart from the other tests, which need none of the int8 kernels.

#include <vector>

#include "strider/quant/quantize.h"
#include "strider/tests/observers/batches.h"
#include "strider/tests/support/status_matchers.h"

namespace strider {
namespace {

TEST(ObserverTest, TheResultFeedsQuantize) {
  const test::Batch batch = {{0, -510, 255, -100}, {2, 2}};
  const Observer observer =
      test::Observed(ObserverKind::kPerChannel, {.ch_axis = -1}, {batch});
  std::vector<uint8_t> integers(4, 77);
  ASSERT_OK(Quantize(test::AllContexts().back(), batch.view(),
                     {integers.data(), batch.shape},
                     observer.CalculateQParams()));
  EXPECT_EQ(integers, std::vector<uint8_t>({0, 0, 255, 205}));
}

}  // namespace
}  // namespace strider
