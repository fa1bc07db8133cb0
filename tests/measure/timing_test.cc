#include <algorithm>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "strider/measure/statistics.h"
#include "strider/measure/turns.h"
#include "strider/tests/support/status_matchers.h"

namespace strider {
namespace {

using testing::ElementsAre;

// The values are numpy.quantile's.
TEST(StatisticsTest, InterpolatesAsNumPyDoes) {
  const std::vector<double> samples = {8, 1, 32, 4, 2, 16};
  EXPECT_EQ(Quantile(samples, 0), 1);
  EXPECT_EQ(Quantile(samples, 0.25), 2.5);
  EXPECT_EQ(Median(samples), 6);
  EXPECT_EQ(Quantile(samples, 0.75), 14);
  EXPECT_EQ(Quantile(samples, 1), 32);
  EXPECT_DOUBLE_EQ(RelativeSpread(samples), 5.75 / 6);
}

TEST(StatisticsTest, QuantilesOfAShuffledRampLieOnIt) {
  std::mt19937 random(1);
  for (int size = 1; size < 40; ++size) {
    std::vector<double> samples(size);
    std::iota(samples.begin(), samples.end(), 10);
    std::shuffle(samples.begin(), samples.end(), random);
    const double fraction = std::uniform_real_distribution<>()(random);
    EXPECT_DOUBLE_EQ(Quantile(samples, fraction), 10 + fraction * (size - 1));
  }
}

class TurnsTest : public testing::Test {
 protected:
  TurnsTest() { now = 0; }

  static double Now() { return now; }

  // Each sample takes `seconds`, and is the time at its end. Warming up takes
  // 100. `calls_` gets `name` for a sample, and a dot for a warm-up.
  Candidate Taking(char name, double seconds, TurnLength turn) {
    const auto sample = [=, this] {
      calls_ += name;
      return now += seconds;
    };
    const auto warm_up = [this] {
      calls_ += '.';
      now += 100;
      return absl::OkStatus();
    };
    return {sample, turn, warm_up};
  }

  static inline double now = 0;
  std::string calls_;
};

TEST_F(TurnsTest, AlternatesAndKeepsEachCandidatesSamples) {
  ASSERT_OK_AND_ASSIGN(const auto samples,
                       TakeTurns({Taking('a', 1, {.samples = 2}),
                                  Taking('b', 5, {.samples = 1})},
                                 2, Now));
  EXPECT_EQ(calls_, ".aa.b.aa.b");
  EXPECT_THAT(samples, ElementsAre(ElementsAre(101, 102, 308, 309),
                                   ElementsAre(207, 414)));
}

TEST_F(TurnsTest, ATurnEndsAtItsFirstLimitButHasOneSample) {
  EXPECT_OK(TakeTurns({Taking('a', 1, {.seconds = 3}),
                       Taking('b', 1, {.samples = 2, .seconds = 3}),
                       Taking('c', 2, {.samples = 9, .seconds = 3}),
                       Taking('d', 1, {.samples = 0, .seconds = 0})},
                      1, Now));
  EXPECT_EQ(calls_, ".aaa.bb.cc.d");
}

TEST_F(TurnsTest, StopsAtTheFirstError) {
  const Candidate good = Taking('a', 1, {.samples = 1});
  Candidate bad = good;
  bad.sample = [] { return absl::DataLossError("in a sample"); };
  EXPECT_TRUE(test::Fails(TakeTurns({good, bad, good}, 2, Now), "a sample"));
  bad.warm_up = [] { return absl::DataLossError("in the warm-up"); };
  EXPECT_TRUE(test::Fails(TakeTurns({bad, good}, 2, Now), "the warm-up"));
  EXPECT_EQ(calls_, ".a.");
}

}  // namespace
}  // namespace strider
