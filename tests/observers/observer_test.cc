#include "strider/observers/observer.h"

#include <cfloat>
#include <cmath>
#include <numeric>
#include <thread>
#include <vector>

#include "strider/observers/catalog.h"
#include "strider/tests/observers/batches.h"
#include "strider/tests/support/status_matchers.h"

namespace strider {
namespace {

using enum ObserverKind;
using test::Batch;
using test::DrawBatches;
using test::Fails;
using test::Observed;

Context& AnyContext() { return test::AllContexts().back(); }

QParams ParamsOf(const Observer& observer) {
  return observer.CalculateQParams().params.at(0);
}

double Sum(const std::vector<double>& histogram) {
  return std::accumulate(histogram.begin(), histogram.end(), 0.0);
}

TEST(ObserverTest, HasPyTorchsNames) {
  const std::vector<Observer> observers = {
      MinMaxObserver::Create().value(),
      MovingAverageMinMaxObserver::Create().value(),
      PerChannelMinMaxObserver::Create().value(),
      MovingAveragePerChannelMinMaxObserver::Create().value(),
      HistogramObserver::Create().value(),
      PercentileObserver::Create().value()};
  for (size_t i = 0; i < observers.size(); ++i) {
    EXPECT_EQ(observers[i].state().kind, kObserverKinds[i].value);
    EXPECT_EQ(observers[i].CalculateQParams(), Quantization::PerTensor({1, 0}));
  }
}

TEST(ObserverTest, ResetForgetsTheDataButNotTheOptions) {
  for (const KindEntry& kind : kObserverKinds) {
    const ObserverOptions options = {.dtype = DType::kInt8, .bins = 16};
    Observer observer = Observed(kind.value, options, {{{-1, 3, NAN}}});
    observer.Reset();
    EXPECT_EQ(observer.state(), Observed(kind.value, options, {}).state());
    EXPECT_OK(observer.Observe(AnyContext(), Batch{{1}}.view()));
  }
}

TEST(ObserverTest, SkipsAndCountsNanAndInfinity) {
  const std::vector<Batch> batches = {{{-1, 2, INFINITY}}, {{NAN, 1}}};
  for (const ObserverKind kind : {kMinMax, kHistogram}) {
    const Observer observer = Observed(kind, {}, batches);
    EXPECT_NEAR(ParamsOf(observer).scale, 3.0 / 255, 1e-5);
    EXPECT_EQ(ParamsOf(observer).zero_point, 85);
    EXPECT_EQ(observer.counts(),
              ValueCounts({.finite = 3, .nan = 1, .inf = 1}));
    EXPECT_EQ(observer.counts().skipped(), 2);
  }
  const QParams moving = ParamsOf(Observed(kMovingAverage, {}, batches));
  EXPECT_FLOAT_EQ(moving.scale, 2.97F / 255);
  EXPECT_EQ(moving.zero_point, 84);
}

TEST(ObserverTest, IgnoresBatchesWithNoFiniteValue) {
  const Batch junk = {{NAN, -INFINITY}};
  const Batch values = {{-1, 3}};
  for (const KindEntry& kind : kObserverKinds) {
    EXPECT_EQ(ParamsOf(Observed(kind.value, {}, {junk})), QParams({1, 0}));
    EXPECT_EQ(Observed(kind.value, {}, {{}, junk, values, junk, {}})
                  .CalculateQParams(),
              Observed(kind.value, {}, {values}).CalculateQParams());
  }
  EXPECT_EQ(ParamsOf(Observed(kMinMax, {}, {{}, values})),
            QParams({4.0F / 255, 64}));
}

TEST(ObserverTest, TakesAScalar) {
  EXPECT_EQ(ParamsOf(Observed(kMinMax, {}, {{{255}, Shape()}})),
            QParams({1, 0}));
}

TEST(ObserverTest, HugeValuesGiveAFiniteScale) {
  for (const ObserverKind kind :
       {kMinMax, kMovingAverage, kHistogram, kPercentile}) {
    const QParams params = ParamsOf(Observed(kind, {}, {{{-3e38F, 3e38F}}}));
    EXPECT_NEAR(params.scale, 2.353e36, 2e33);
    EXPECT_NEAR(params.zero_point, 127.5, 0.5);
    const Observer widened = Observed(
        kind, {}, {{{-FLT_MAX}}, {{1, 2}}, {{FLT_MAX}}, {{-FLT_MAX, FLT_MAX}}});
    EXPECT_OK(Observer::FromState(widened.state()));
    EXPECT_GT(ParamsOf(widened).scale, 1e36);
    EXPECT_LT(ParamsOf(widened).scale, 3e36);
  }
}

TEST(MovingAverageTest, SurvivesOverflowAndCancellation) {
  const Observer huge = Observed(kMovingAverage, {.averaging_constant = 0.25},
                                 {{{-3e38F}}, {{3e38F}}});
  EXPECT_FLOAT_EQ(huge.state().ranges.at(0).max, -1.5e38F);
  // 1e8 + (3 - 1e8) is 0 in float32, which is below the new minimum.
  const Observer crossed =
      Observed(kMovingAverage, {.averaging_constant = 1}, {{{1, 1e8F}}, {{3}}});
  EXPECT_EQ(ParamsOf(crossed), QParams({3.0F / 255, 0}));
}

TEST(PerChannelTest, EachChannelStartsAtItsFirstFiniteValue) {
  const Observer observer = Observed(
      kMovingAveragePerChannel, {.averaging_constant = 0.5, .ch_axis = -1},
      {{{255, NAN, NAN}, {1, 3}}, {{765, -1020, INFINITY}, {1, 3}}});
  EXPECT_EQ(observer.CalculateQParams(),
            Quantization::PerChannel({{2, 0}, {4, 255}, {1, 0}}, -1));
}

TEST(PerChannelTest, AChangedChannelCountIsAnErrorThatChangesNothing) {
  for (const ObserverKind kind : {kPerChannel, kMovingAveragePerChannel}) {
    Observer observer = Observed(kind, {}, {{{1, 2, 3}}});
    const ObserverState before = observer.state();
    EXPECT_TRUE(Fails(observer.Observe(AnyContext(), Batch{{9}}.view()),
                      "1 channels", "must have 3"));
    EXPECT_EQ(observer.state(), before);
  }
}

TEST(HistogramTest, KeepsConstantBatchesWhenTheRangeOpens) {
  const Batch zeros = {{0, 0, 0, 0}};
  const Observer observer = Observed(kHistogram, {}, {zeros, zeros, {{-1, 3}}});
  EXPECT_EQ(Sum(observer.state().histogram), 10);
  EXPECT_EQ(observer.state().histogram.at(512), 8);
  EXPECT_NEAR(ParamsOf(observer).scale, 0.0156786, 1e-7);
  EXPECT_EQ(ParamsOf(observer).zero_point, 64);
}

TEST(HistogramTest, LosesNoCountAbove2To24) {
  constexpr int kZeros = (1 << 24) + 999;
  Batch batch = {std::vector<float>(kZeros + 1)};
  batch.values.back() = 1;
  ASSERT_OK_AND_ASSIGN(Observer observer, HistogramObserver::Create());
  ASSERT_OK(observer.Observe(AnyContext(), batch.view()));
  EXPECT_EQ(observer.state().histogram.front(), kZeros);
  EXPECT_EQ(observer.state().histogram.back(), 1);
}

TEST(HistogramTest, SearchesAcrossEmptyBins) {
  EXPECT_EQ(Observed(kHistogram, {}, {{{0, 1}}}).CalculateRanges().at(0),
            ValueRange({0, 2047.0F / 2048}));
  EXPECT_EQ(
      Observed(kHistogram, {.bins = 1}, {{{-1, 3}}}).CalculateRanges().at(0),
      ValueRange({-1, 3}));
}

TEST(HistogramTest, TheSearchDoesNotDependOnMagnitude) {
  const std::vector<Batch> batches = DrawBatches("normal", {20'000});
  const ValueRange range =
      Observed(kHistogram, {}, batches).CalculateRanges().at(0);
  for (const float factor : {0x1p-90F, 0x1p100F}) {
    std::vector<Batch> scaled = batches;
    for (Batch& batch : scaled) {
      for (float& value : batch.values) value *= factor;
    }
    EXPECT_EQ(Observed(kHistogram, {}, scaled).CalculateRanges().at(0),
              ValueRange({range.min * factor, range.max * factor}));
  }
}

TEST(PercentileTest, InterpolatesBetweenSparseValuesAsNumPyDoes) {
  const std::vector<Batch> batches = {{{-100, 0, 10, 20, 1000}}};
  const ValueRange range = Observed(kPercentile, {.percentile = 90}, batches)
                               .CalculateRanges()
                               .at(0);
  EXPECT_NEAR(range.min, -60, 1100.0 / 2048);
  EXPECT_NEAR(range.max, 608, 1100.0 / 2048);
  EXPECT_EQ(Observed(kPercentile, {.percentile = 100}, batches)
                .CalculateRanges()
                .at(0),
            ValueRange({-100, 1000}));
}

// Gives each batch to an observer on a thread of its own.
Observer MergedShards(ObserverKind kind, const std::vector<Batch>& batches) {
  Observer merged = Observer::Create(kind).value();
  std::vector<Observer> shards(batches.size() + 1, merged);
  std::vector<std::thread> threads;
  threads.reserve(batches.size());
  for (size_t i = 0; i < batches.size(); ++i) {
    threads.emplace_back([&, i] {
      Context context = Context::Create({.threads = 1}).value();
      EXPECT_OK(shards[i].Observe(context, batches[i].view()));
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const Observer& shard : shards) EXPECT_OK(merged.Merge(shard));
  return merged;
}

// Whether values have moved by at most one bin. That can still tip a near tie
// in the range search, which then stops a whole step away.
void ExpectWithinOneBin(std::vector<double> a, std::vector<double> b) {
  std::partial_sum(a.begin(), a.end(), a.begin());
  std::partial_sum(b.begin(), b.end(), b.begin());
  for (size_t bin = 1; bin < a.size(); ++bin) {
    ASSERT_LE(a[bin - 1], b[bin]) << bin;
    ASSERT_LE(b[bin - 1], a[bin]) << bin;
  }
}

TEST(MergeTest, ShardsEqualOnePass) {
  for (const char* distribution :
       {"uniform", "normal", "heavy", "one_sided", "constant"}) {
    SCOPED_TRACE(distribution);
    std::vector<Batch> batches = DrawBatches(distribution, {5, 10'001});
    batches[1].values[7] = NAN;
    batches[2].values[9] = INFINITY;
    for (const ObserverKind kind : {kMinMax, kPerChannel}) {
      EXPECT_EQ(MergedShards(kind, batches).state(),
                Observed(kind, {}, batches).state());
    }
    for (const ObserverKind kind : {kHistogram, kPercentile}) {
      const Observer merged = MergedShards(kind, batches);
      const Observer whole = Observed(kind, {}, batches);
      EXPECT_EQ(merged.counts(), whole.counts());
      EXPECT_EQ(merged.state().ranges, whole.state().ranges);
      EXPECT_EQ(Sum(merged.state().histogram), whole.counts().finite);
      ExpectWithinOneBin(merged.state().histogram, whole.state().histogram);
      if (kind == kPercentile) {
        EXPECT_NEAR(ParamsOf(merged).scale / ParamsOf(whole).scale, 1, 0.002);
      }
    }
  }
}

TEST(MergeTest, HistogramsOverOneRangeMergeExactly) {
  std::vector<Batch> batches = DrawBatches("normal", {10'000});
  for (Batch& batch : batches) {
    batch.values[0] = -15;
    batch.values[1] = 15;
  }
  EXPECT_EQ(MergedShards(kHistogram, batches).state(),
            Observed(kHistogram, {}, batches).state());
}

TEST(MergeTest, AnObserverMergesWithItself) {
  const Batch batch = {{-1, 0, 3, NAN}};
  Observer observer = Observed(kHistogram, {}, {batch});
  ASSERT_OK(observer.Merge(observer));
  EXPECT_EQ(observer.state(), Observed(kHistogram, {}, {batch, batch}).state());
}

TEST(MergeTest, SaysWhyItRefuses) {
  const auto merge = [](Observer into, const Observer& other) {
    const ObserverState before = into.state();
    absl::Status status = into.Merge(other);
    EXPECT_EQ(into.state(), before);
    return status;
  };
  const std::vector<Batch> two = {{{1, 2}}};
  for (const ObserverKind kind : {kMovingAverage, kMovingAveragePerChannel}) {
    const Observer moving = Observed(kind, {}, two);
    EXPECT_TRUE(Fails(merge(moving, moving), "moving average", "order"));
  }
  const Observer histogram = Observed(kHistogram, {}, two);
  EXPECT_TRUE(Fails(merge(histogram, Observed(kMinMax, {}, two)), "minmax"));
  EXPECT_TRUE(Fails(merge(histogram, Observed(kHistogram, {.bins = 9}, two)),
                    "bins is 2048", "9"));
  EXPECT_TRUE(Fails(
      merge(histogram, Observed(kHistogram, {.dtype = DType::kInt8}, two)),
      "dtype is quint8"));
  EXPECT_TRUE(Fails(
      merge(Observed(kPerChannel, {}, two), Observed(kPerChannel, {}, {{{1}}})),
      "2 and 1 channels"));
}

TEST(ObserverTest, RefusesBadOptions) {
  EXPECT_TRUE(
      Fails(MinMaxObserver::Create({.qscheme = QScheme::kPerChannelAffine}),
            "per_channel_affine", "needs per_tensor_affine"));
  EXPECT_TRUE(Fails(
      PerChannelMinMaxObserver::Create({.qscheme = QScheme::kPerTensorAffine}),
      "needs per_channel_affine"));
  EXPECT_TRUE(
      Fails(HistogramObserver::Create({.qscheme = QScheme::kPerTensorSymmetric,
                                       .reduce_range = true}),
            "reduce_range"));
  for (const float constant : {-0.1F, 1.1F, NAN}) {
    EXPECT_TRUE(Fails(
        Observer::Create(kMovingAverage, {.averaging_constant = constant}),
        "averaging_constant"));
  }
  for (const int bins : {0, -1, 65537}) {
    EXPECT_TRUE(Fails(HistogramObserver::Create({.bins = bins}), "bins"));
  }
  for (const double percentile : {0.9999, 50.0, 100.5, double{NAN}}) {
    EXPECT_TRUE(Fails(PercentileObserver::Create({.percentile = percentile}),
                      "percentile"));
  }
}

TEST(ObserverTest, RefusesBadBatches) {
  Context& context = AnyContext();
  ASSERT_OK_AND_ASSIGN(Observer observer, MinMaxObserver::Create());
  const int32_t integer = 1;
  EXPECT_TRUE(Fails(observer.Observe(context, {&integer, {1}}), "int32"));
  EXPECT_TRUE(Fails(observer.Observe(context, {nullptr, DType::kFloat32, {1}}),
                    "null"));
  for (const int axis : {2, -3}) {
    ASSERT_OK_AND_ASSIGN(observer,
                         PerChannelMinMaxObserver::Create({.ch_axis = axis}));
    EXPECT_TRUE(Fails(observer.Observe(context, Batch{{1, 2}, {1, 2}}.view()),
                      "ch_axis", "2 axes"));
  }
}

}  // namespace
}  // namespace strider
