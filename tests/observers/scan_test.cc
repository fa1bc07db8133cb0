// The kernels and their tiling, against plain loops, in every context.

#include <algorithm>
#include <cmath>
#include <iterator>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "strider/tests/observers/batches.h"

namespace strider {
namespace {

using test::AllContexts;
using test::Batch;
using test::Observed;

// In logical order, on one side of zero so that padding with zeros would show.
Batch RandomBatch(const Shape& shape, bool with_junk, float sign = 1) {
  constexpr float kJunk[] = {NAN, -NAN, INFINITY, -INFINITY};
  std::mt19937 random(shape.num_elements());
  Batch batch = {std::vector<float>(shape.num_elements()), shape};
  for (float& value : batch.values) {
    const uint32_t bits = random();
    value = with_junk && bits % 7 == 0
                ? kJunk[bits % std::size(kJunk)]
                : sign * (1 + static_cast<float>(bits >> 8));
  }
  return batch;
}

Batch ChannelsLast(Batch batch) {
  const Tensor copy =
      Tensor::CopyOf(batch.view(), Layout::kChannelsLast).value();
  std::copy_n(copy.data<float>(), batch.values.size(), batch.values.begin());
  batch.layout = Layout::kChannelsLast;
  return batch;
}

ValueCounts CountsOf(const Batch& batch) {
  ValueCounts counts;
  for (const float value : batch.values) {
    ++(std::isnan(value)   ? counts.nan
       : std::isinf(value) ? counts.inf
                           : counts.finite);
  }
  return counts;
}

std::vector<ValueRange> RangesOf(const Batch& batch, int64_t channels,
                                 int64_t inner) {
  std::vector<ValueRange> ranges(channels);
  for (size_t i = 0; i < batch.values.size(); ++i) {
    const float value = batch.values[i];
    if (!std::isfinite(value)) continue;
    ValueRange& range = ranges[i / inner % channels];
    range = {std::min(range.min, value), std::max(range.max, value)};
  }
  return ranges;
}

void ExpectRangesOnEveryAxis(const Batch& batch) {
  const std::vector<Batch> layouts[] = {{batch}, {ChannelsLast(batch)}};
  const ValueCounts counts = CountsOf(batch);
  int64_t inner = batch.shape.num_elements();
  for (int axis = 0; axis < batch.shape.rank(); ++axis) {
    inner /= batch.shape[axis];
    const auto expected = RangesOf(batch, batch.shape[axis], inner);
    for (Context& context : AllContexts()) {
      for (const std::vector<Batch>& stored : layouts) {
        SCOPED_TRACE(testing::Message()
                     << batch.shape << " " << LayoutName(stored[0].layout)
                     << ", axis " << axis << ", " << IsaName(context.isa())
                     << " x " << context.threads());
        const Observer observer = Observed(ObserverKind::kPerChannel,
                                           {.ch_axis = axis}, stored, context);
        ASSERT_TRUE(observer.state().ranges == expected);
        ASSERT_EQ(observer.counts(), counts);
      }
    }
  }
}

TEST(ScanTest, FindsTheExtremesWhereverTheyLie) {
  for (Context& context : AllContexts()) {
    for (int size = 1; size <= 150; size += size < 35 ? 1 : 23) {
      for (int at = 0; at < size; ++at) {
        Batch batch = {std::vector<float>(size, 5)};
        batch.values[size - 1 - at] = 7;
        batch.values[at] = 3;
        ASSERT_EQ(Observed(ObserverKind::kMinMax, {}, {batch}, context)
                      .state()
                      .ranges,
                  RangesOf(batch, 1, size));
      }
    }
  }
}

TEST(ScanTest, NoticesALoneOddValueWhereverItLies) {
  for (const float odd : {NAN, INFINITY, -INFINITY, -3e38F}) {
    for (int at = 0; at < 9 * 83; at += 5) {
      Batch batch = {std::vector<float>(9 * 83, 2), {9, 83, 1}};
      batch.values[at] = odd;
      ExpectRangesOnEveryAxis(batch);
    }
  }
}

TEST(ScanTest, SmallShapesOfAnyRank) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 80; ++trial) {
    std::vector<int64_t> dims(1 + trial % 5);
    for (int64_t& dim : dims) dim = 1 + random() % (dims.size() < 4 ? 37 : 7);
    ExpectRangesOnEveryAxis(
        RandomBatch(Shape(dims), trial % 3 == 0, trial % 2 == 0 ? 1 : -1));
  }
}

TEST(ScanTest, ShapesThatSpanManyTasks) {
  for (const Shape& shape : {Shape{2, 140'001}, Shape{2, 3, 151, 157},
                             Shape{70, 350, 7}, Shape{3000, 65}}) {
    ExpectRangesOnEveryAxis(RandomBatch(shape, /*with_junk=*/true));
  }
}

TEST(ScanTest, ABatchLargeEnoughForLongerTasks) {
  const std::vector<Batch> batches = {
      RandomBatch({3, 700'001}, /*with_junk=*/true)};
  const Observer observer =
      Observed(ObserverKind::kPerChannel, {}, batches, AllContexts().front());
  EXPECT_EQ(observer.state().ranges, RangesOf(batches[0], 3, 700'001));
  EXPECT_EQ(observer.counts(), CountsOf(batches[0]));
}

TEST(ScanTest, TheSignOfZeroDoesNotDependOnOrder) {
  for (const Batch& batch : {Batch{{0.0F, -0.0F}}, Batch{{-0.0F, 0.0F}}}) {
    const ValueRange range =
        Observed(ObserverKind::kMinMax, {}, {batch}).state().ranges.at(0);
    EXPECT_FALSE(std::signbit(range.min) || std::signbit(range.max));
  }
}

void ExpectHistogram(const Batch& batch, int bins) {
  const auto [min, max] = RangesOf(batch, 1, 1)[0];
  std::vector<double> expected(bins);
  for (const float x : batch.values) {
    if (!std::isfinite(x)) continue;
    const int middle = bins / 2;
    const int bin = min == max ? middle : (x - min) * bins / (max - min);
    ++expected[std::min(bin, bins - 1)];
  }
  for (Context& context : AllContexts()) {
    const Observer observer =
        Observed(ObserverKind::kHistogram, {.bins = bins}, {batch}, context);
    EXPECT_TRUE(observer.state().histogram == expected)
        << batch.shape << ", " << bins << " bins, " << IsaName(context.isa());
    EXPECT_EQ(observer.counts(), CountsOf(batch));
  }
}

TEST(ScanTest, CountsEachValueInItsBin) {
  for (const int bins : {1, 7, 1000, 2048, 65536}) {
    for (const int size : {2, 9, 127, 257, 200'003}) {
      ExpectHistogram(RandomBatch({size}, /*with_junk=*/size > 9), bins);
    }
  }
}

TEST(ScanTest, CountsValuesOnEdgesTinyValuesAndLongRuns) {
  Batch edges = {std::vector<float>(3001)};
  Batch tiny = edges;
  for (int i = 0; i <= 3000; ++i) {
    edges.values[i] = static_cast<float>(i) * 0.1F;
    tiny.values[i] = static_cast<float>(i) * 0x1p-149F;
  }
  ExpectHistogram(edges, 1000);
  ExpectHistogram(tiny, 2048);
  Batch run = {std::vector<float>(300'000, 2)};
  run.values[5] = NAN;
  ExpectHistogram(run, 2048);
  run.values[6] = 3;
  ExpectHistogram(run, 2048);
}

}  // namespace
}  // namespace strider
