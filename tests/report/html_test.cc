// What the page is given. tools/check_html.py tests what it makes of that.

#include <cmath>

#include "strider/report/html/page.h"
#include "strider/report/html/roofline.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::report {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Roofs Machine() {
  return {.float32 = 100e9,
          .int8 = 200e9,
          .bandwidths = {{1'000'000, 40e9}, {4'000'000, 10e9}}};
}

double LeastMs(const model::StepProfile& step) {
  return LimitOf(step, Machine()).least_ms;
}

TEST(RooflineTest, EachArithmeticHasItsOwnPeak) {
  constexpr int64_t kFlops = 900'000'000;
  EXPECT_DOUBLE_EQ(LeastMs({.kernel = "general/avx2", .flops = kFlops}), 9);
  EXPECT_DOUBLE_EQ(LeastMs({.int8 = true, .flops = kFlops}), 4.5);
  EXPECT_DOUBLE_EQ(LeastMs({.kernel = "winograd2/avx2", .flops = kFlops}), 4);
  EXPECT_DOUBLE_EQ(LeastMs({.kernel = "winograd4/avx2", .flops = kFlops}),
                   2.25);
  EXPECT_DOUBLE_EQ(
      LeastMs({.kernel = "winograd4_stride2/avx2", .flops = kFlops}),
      9.0 * 81 / 144);
  EXPECT_DOUBLE_EQ(LeastMs({.kernel = "strassen2/avx2", .flops = kFlops}),
                   9.0 * 49 / 64);
}

TEST(RooflineTest, BandwidthFollowsTheSize) {
  EXPECT_DOUBLE_EQ(LeastMs({.bytes = 400'000}), 0.01);
  EXPECT_DOUBLE_EQ(LeastMs({.bytes = 2'000'000}), 0.1);
  EXPECT_DOUBLE_EQ(LeastMs({.bytes = 50'000'000}), 5);
  EXPECT_TRUE(LimitOf({.flops = 200, .bytes = 100}, Machine()).memory_bound);
  EXPECT_FALSE(LimitOf({.flops = 300, .bytes = 100}, Machine()).memory_bound);
}

TEST(PageTest, NamesStayData) {
  const std::string name = "</script><!--$SCRIPT\"\xff";
  const model::Row row = {.name = name, .type = name};
  const std::string page =
      QuantizationHtml({.name = name, .layers = {{.name = name}}},
                       {.profiles = {{.name = name,
                                      .total = row,
                                      .layers = {row},
                                      .notices = {name},
                                      .steps = {{.layer = name}}}}},
                       Machine());
  EXPECT_THAT(page,
              AllOf(HasSubstr(R"("\u003c/script>\u003c!--$SCRIPT\"\\xff")"),
                    Not(HasSubstr("<!--")), Not(HasSubstr("\xff"))));
}

TEST(PageTest, AGpuIsNotDrawnUnderTheCpusRoofs) {
  const auto page = [](const char* backend) {
    return ProfileHtml({.profiles = {{.steps = {{.backend = backend}}}}},
                       Machine());
  };
  EXPECT_THAT(page("native"),
              AllOf(HasSubstr(R"("roofs":{)"), HasSubstr(R"("limit":{)")));
  EXPECT_THAT(page("cuda"), AllOf(HasSubstr(R"("roofs":null)"),
                                  Not(HasSubstr(R"("limit":{)"))));
}

TEST(PageTest, AnExactLayerDiffersFromOneNotMeasured) {
  EXPECT_THAT(QuantizationHtml({.layers = {{.own_sqnr_db = INFINITY}}}, {}, {}),
              AllOf(HasSubstr(R"("own":"Infinity")"),
                    HasSubstr(R"("accumulated":null)")));
}

}  // namespace
}  // namespace strider::report
