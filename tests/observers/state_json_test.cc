#include "strider/observers/state_json.h"

#include <cfloat>
#include <cmath>
#include <fstream>
#include <sstream>
#include <string>

#include "absl/strings/str_replace.h"
#include "strider/observers/catalog.h"
#include "strider/tests/observers/batches.h"
#include "strider/tests/support/status_matchers.h"

namespace strider {
namespace {

using test::Batch;
using test::Fails;
using test::Observed;

constexpr char kHistogramFile[] = "tests/observers/data/histogram_v1.json";
constexpr char kPerChannelFile[] = "tests/observers/data/per_channel_v1.json";

std::string Contents(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  return contents.str();
}

absl::StatusOr<Observer> Edited(const std::string& from,
                                const std::string& to) {
  return ObserverFromJson(
      absl::StrReplaceAll(Contents(kHistogramFile), {{from, to}}));
}

TEST(StateJsonTest, SavingLoadingAndContinuingEqualsAnUnbrokenRun) {
  const std::string path = testing::TempDir() + "/state.json";
  std::vector<Batch> batches = test::DrawBatches("heavy", {3, 1001});
  batches[0].values[0] = NAN;
  batches[0].values[1] = 0x1p-149F;
  batches.push_back({{-FLT_MAX, INFINITY, FLT_MAX}});
  const ObserverOptions options = {.eps = 1e-5F, .averaging_constant = 0.3F};
  for (const KindEntry& kind : kObserverKinds) {
    Observer unbroken = Observed(kind.value, options, {});
    ASSERT_OK(SaveObserver(path, unbroken));
    for (const Batch& batch : batches) {
      ASSERT_OK_AND_ASSIGN(Observer resumed, LoadObserver(path));
      ASSERT_EQ(resumed.state(), unbroken.state()) << kind.name;
      ASSERT_OK(resumed.Observe(test::AllContexts()[0], batch.view()));
      ASSERT_OK(unbroken.Observe(test::AllContexts()[0], batch.view()));
      EXPECT_EQ(resumed.CalculateQParams(), unbroken.CalculateQParams());
      ASSERT_OK(SaveObserver(path, resumed));
    }
    EXPECT_EQ(LoadObserver(path).value().state(), unbroken.state());
  }
}

void ExpectStoredAs(const Observer& observer, const std::string& path) {
  EXPECT_EQ(ObserverToJson(observer), Contents(path));
  ASSERT_OK_AND_ASSIGN(const Observer loaded, LoadObserver(path));
  EXPECT_EQ(loaded.state(), observer.state());
}

TEST(StateJsonTest, ReadsAndWritesVersion1) {
  ExpectStoredAs(Observed(ObserverKind::kPercentile,
                          {.reduce_range = true, .bins = 4, .percentile = 99.9},
                          {{{-1, 1, 3, NAN, INFINITY, -INFINITY}}}),
                 kHistogramFile);
  ExpectStoredAs(Observed(ObserverKind::kMovingAveragePerChannel,
                          {.dtype = DType::kInt8,
                           .qscheme = QScheme::kPerChannelSymmetric,
                           .quant_min = -127,
                           .quant_max = 127,
                           .eps = 0.25,
                           .averaging_constant = 0.5,
                           .ch_axis = -2},
                          {{{-254, 0.1F, NAN, NAN}, {2, 2}}}),
                 kPerChannelFile);
}

TEST(StateJsonTest, ReadsWhatEditorsAndOtherToolsRewrite) {
  const ObserverState state = LoadObserver(kHistogramFile).value().state();
  EXPECT_EQ(Edited("\n", "\r\n").value().state(), state);
  EXPECT_EQ(Edited("{", "\xEF\xBB\xBF{").value().state(), state);
  EXPECT_EQ(Edited(".0", "").value().state(), state);
  EXPECT_EQ(Edited(": 4", ": 4.0").value().state(), state);
}

TEST(StateJsonTest, NamesTheFieldThatIsWrong) {
  EXPECT_TRUE(Fails(Edited("n\": 1", "n\": 2"), "version is 2", "only 1"));
  EXPECT_TRUE(Fails(Edited("quint8", "int4"), "dtype", "int4", "quint8|qint8"));
  EXPECT_TRUE(Fails(Edited("true", "1"), "reduce_range is 1", "true or false"));
  EXPECT_TRUE(Fails(Edited(": 4", ": 4.5"), "bins is 4.5", "integer"));
  EXPECT_TRUE(Fails(Edited(": 4", ": 4294967300"), "bins", "32-bit"));
  EXPECT_TRUE(Fails(Edited(": 3,", ": 1e19,"), "finite_count", "64-bit"));
  EXPECT_TRUE(Fails(Edited("99.9", "\"99.9\""), "percentile", "a number"));
  EXPECT_TRUE(Fails(Edited("-1.0,", ""), "ranges", "[min, max]"));
  EXPECT_TRUE(Fails(Edited("\"eps\"", "\"epsilon\""), "eps is missing"));
  EXPECT_TRUE(Fails(Edited("{", "{\"ch_axis\": 1,"), "ch_axis is not a field"));
  EXPECT_TRUE(Fails(Edited("{", "{\"bins\": 8,"), "\"bins\" twice"));
}

TEST(StateJsonTest, RefusesAStateThatContradictsItself) {
  EXPECT_TRUE(Fails(Edited(": 4", ": 5"), "4 bins", "must have 5"));
  EXPECT_TRUE(Fails(Edited(": 3,", ": 30,"), "holds 3 values", "30"));
  EXPECT_TRUE(Fails(Edited(": 3,", ": -3,"), "count is -3"));
  EXPECT_TRUE(Fails(Edited("1.0,0.0", "2.0,-1.0"), "count is -1"));
  EXPECT_TRUE(Fails(Edited("-1.0,3.0", "3,-1"), "[3, -1]"));
  EXPECT_TRUE(Fails(Edited("3.0", "1e39"), "finite"));
  EXPECT_TRUE(Fails(Edited("[-1.0,3.0]", "null"), "no range"));
  EXPECT_TRUE(Fails(Edited("[-1.0,3.0]", "[0,1],[0,1]"), "2 ranges"));
}

TEST(StateJsonTest, RefusesOtherFiles) {
  const std::string text = Contents(kHistogramFile);
  for (size_t size = 0; size + 1 < text.size(); ++size) {
    EXPECT_TRUE(Fails(ObserverFromJson(text.substr(0, size)), "not JSON"));
  }
  const std::string deep = std::string(64, '[') + std::string(64, ']');
  for (const std::string& other : {std::string("{}"), std::string("3"), deep}) {
    EXPECT_TRUE(Fails(ObserverFromJson(other), "not a saved observer"));
  }
  EXPECT_TRUE(Fails(LoadObserver("absent.json"), "absent.json", "No such"));
  EXPECT_TRUE(Fails(LoadObserver("tests"), "directory"));
}

}  // namespace
}  // namespace strider
