#include "strider/benchmarks/convolution/results.h"

#include "strider/measure/statistics.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::bench {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

// Each layer is 2,000,000 operations.
Results TwoLayers() {
  const Layer first = {.name = "=a,b",
                       .c = 100,
                       .h = 10,
                       .w = 10,
                       .k = 100,
                       .kh = 1,
                       .kw = 1,
                       .count = 3};
  Layer second = first;
  second.name = "c";
  second.count = 1;
  return {.int8 = true,
          .peak = 4e9,
          .layers = {{first,
                      {{"us", "k1", 0, true, {0.0012, 0.001, 0.0008}},
                       {"peer", "k2", 37, false, {0.004}}}},
                     {second,
                      {{"us", "k1", 0, true, {0.002}},
                       {"peer", "k3", 1, true, {0.002}}}}}};
}

TEST(Results, CsvHasARowForEachLayerAndBackend) {
  ASSERT_OK_AND_ASSIGN(const std::string csv, ResultsAsCsv(TwoLayers()));
  EXPECT_EQ(
      csv,
      "name,count,backend,kernel,ms,gflops,error,correct,spread,peak_share,n\n"
      "\"'=a,b\",3,us,k1,1,2,0,true,0.1000,0.5000,1\n"
      "\"'=a,b\",3,peer,k2,4,0.5,37,false,0.0000,0.1250,1\n"
      "c,1,us,k1,2,1,0,true,0.0000,0.2500,1\n"
      "c,1,peer,k3,2,1,1,true,0.0000,0.2500,1\n");
}

TEST(Results, TextTotalsTheNetworkByCount) {
  ASSERT_OK_AND_ASSIGN(const std::string text, ResultsAsText(TwoLayers()));
  EXPECT_THAT(text, ContainsRegex(
                        "=a,b +1 +3 +us +k1 +1.000 +10% +2.0 +50% +0 +4.00x"));
  EXPECT_THAT(text, ContainsRegex("peer +k2 +4.000 .* WRONG"));
  EXPECT_THAT(text,
              ContainsRegex("total +4 +us +5.000 +6% +1.6 +40% +0 +2.80x"));
  EXPECT_THAT(text, HasSubstr("geometric mean 2.000x, lowest 1.000x"));
  EXPECT_THAT(text, HasSubstr("peer is WRONG on 1 of 2 layers, by up to 37"));
}

TEST(Results, EachBackendCountsWithItsLowestMedian) {
  std::vector<Measurement> all;
  Merge({{"us", "k", 0, true, {5}},
         {"peer", "a", 0, true, {1}},
         {"peer", "b", 0, true, {3}}},
        all);
  Merge({{"peer", "a", 0, true, {9, 9}}, {"peer", "b", 0, true, {4}}}, all);
  const std::vector<Measurement> fastest = FastestOfEachBackend(all);
  ASSERT_EQ(fastest.size(), 2);
  EXPECT_EQ(fastest[0].backend, "us");
  EXPECT_EQ(fastest[1].kernel, "b");
  EXPECT_EQ(Median(fastest[1].seconds), 3.5);
}

}  // namespace
}  // namespace strider::bench
