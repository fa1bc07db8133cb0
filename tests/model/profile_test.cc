#include "strider/model/profile.h"

#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strider/model/builder.h"
#include "strider/model/profiling/probe_log.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

using test::Fails;
using testing::ElementsAre;
using testing::HasSubstr;
using Strings = std::vector<std::string>;

constexpr ConvLayer kConv3x3 = {
    .channels = 4, .kernel = {3, 3}, .options = {.padding = Padding::Same()}};

Model OneConv(int64_t groups, bool bias) {
  ModelBuilder net("one");
  net.Output("y", net.Conv("conv", net.Input("x", {1, 4, 8, 8}),
                           {.channels = 6,
                            .kernel = {3, 3},
                            .options = {.groups = groups},
                            .bias = bias}));
  return std::move(net).Build().value();
}

// Every tensor is 1x4x8x8, 1024 bytes. A convolution has 144 weights, 576
// bytes, and a batch norm 8 parameters and 8 statistics, 64 bytes.
Model ResidualBlock() {
  ModelBuilder net("net");
  const auto skip = net.Relu("stem", net.Input("x", {1, 4, 8, 8}));
  {
    const auto block = net.Module("block", "BasicBlock");
    auto x = skip;
    {
      const auto first = net.Module("first", "Sequential");
      x = net.Relu("2", net.BatchNorm("1", net.Conv("0", x, kConv3x3)));
    }
    x = net.BatchNorm("bn", net.Conv("conv", x, kConv3x3));
    net.Output("y", net.Relu("relu", net.Add("", x, skip)));
  }
  return std::move(net).Build().value();
}

Profile Timed(const ProfileOptions& options, const TimingOptions& timing) {
  Context context = Context::Create({.threads = 1}).value();
  return TimeModel(ResidualBlock(), context, options, timing).value();
}

// "name mem_r mem_w dev_mem_alloc dev_mem_delta" for each row.
Strings Memory(View view, bool fuse, std::optional<int> depth = {}) {
  Strings lines;
  const Profile profile = Timed({.view = view, .depth = depth},
                                {.warmup = 0, .runs = 1, .fuse = fuse});
  for (const Row& row : profile.layers) {
    lines.push_back(absl::StrCat(row.name, " ", row.mem_r, " ", row.mem_w, " ",
                                 row.measured->dev_mem_alloc, " ",
                                 row.measured->dev_mem_delta));
  }
  return lines;
}

TEST(CostTest, CountsAConvolution) {
  const auto costs = [](const Model& model, const std::vector<Shape>& shapes) {
    const Row total = CountModel(model, {shapes}).value().total;
    return std::tuple(total.macs, total.flops, total.params);
  };
  EXPECT_EQ(costs(OneConv(1, true), {}), std::tuple(7776, 15552, 222));
  EXPECT_EQ(costs(OneConv(2, true), {}), std::tuple(3888, 7776, 114));
  EXPECT_EQ(costs(OneConv(1, false), {}), std::tuple(7776, 15336, 216));
  EXPECT_EQ(costs(OneConv(1, true), {{3, 4, 8, 8}}),
            std::tuple(23328, 46656, 222));
}

TEST(CostTest, NeedsNoMemoryForWeightsOrTensors) {
  ModelBuilder net("huge");
  net.Output("y", net.Linear("fc", net.Input("x", {1000, 1 << 20}), 1 << 20));
  ASSERT_OK_AND_ASSIGN(const Model model, std::move(net).Build());
  ASSERT_OK_AND_ASSIGN(const Profile profile, CountModel(model));
  EXPECT_EQ(profile.total.macs, int64_t{1000} << 40);
  ASSERT_OK_AND_ASSIGN(Context context, Context::Create({.threads = 1}));
  EXPECT_TRUE(Fails(TimeModel(model, context), "GiB of memory"));
  EXPECT_TRUE(Fails(CountModel(model, {{{1 << 30, 1 << 20}}}), "too large"));
}

TEST(CostTest, CountsASharedWeightOnce) {
  ModelBuilder net("twice");
  const auto x = net.Conv("conv", net.Input("x", {1, 4, 8, 8}), kConv3x3);
  net.Output("y", net.Conv("conv", x, kConv3x3));
  ASSERT_OK_AND_ASSIGN(const Profile profile,
                       CountModel(std::move(net).Build().value()));
  ASSERT_EQ(profile.layers.size(), 2U);
  EXPECT_EQ(profile.layers[1].params, 144);
  EXPECT_EQ(profile.total.params, 144);
  EXPECT_EQ(profile.total.macs, 2 * 144 * 64);
}

TEST(CostTest, NamesWhatIsWrongWithTheRequest) {
  const Model model = OneConv(1, true);
  EXPECT_TRUE(Fails(CountModel(model, {{{1, 5, 8, 8}}}), "Conv 'conv'",
                    "5 channels", "need 4"));
  EXPECT_TRUE(Fails(CountModel(model, {{{1, 4, 2, 8}}}),
                    "larger than the padded input"));
  EXPECT_TRUE(Fails(CountModel(model, {{{4, 8, 8}}}), "input 'x'", "4x8x8"));
  EXPECT_TRUE(Fails(CountModel(model, {{{1}, {1}}}), "1 input (x), not 2"));
  EXPECT_TRUE(Fails(CountModel(model, {.depth = -1}), "depth is -1"));
}

TEST(BuilderTest, ReturnsTheFirstMistake) {
  ModelBuilder net("wrong");
  const auto x = net.Input("x", {1, 4, 8, 8});
  const auto block = net.Module("block", "Block");
  const auto y = net.Conv("conv", x, {.channels = 6, .options = {.groups = 4}});
  net.Output("y", net.Relu("relu", y));
  EXPECT_TRUE(Fails(std::move(net).Build(), "'block.conv'", "groups is 4"));
  EXPECT_TRUE(Fails(ModelBuilder("empty").Build(), "no output"));
}

TEST(MemoryTest, TapeMatchesPaper) {
  EXPECT_THAT(
      Memory(View::kTape, /*fuse=*/false),
      ElementsAre("stem 1024 1024 1024 1024",
                  "block.first.0 1600 1024 1024 1024",
                  "block.first.1 1088 1024 0 0", "block.first.2 1024 1024 0 0",
                  "block.conv 1600 1024 1024 0", "block.bn 1088 1024 0 0",
                  "block.add 2048 1024 0 -1024", "block.relu 1024 1024 0 0"));
  // Fused, the second convolution adds into the skip connection.
  EXPECT_THAT(
      Memory(View::kTape, /*fuse=*/true),
      ElementsAre("stem 1024 1024 1024 1024",
                  "block.first.0 1600 1024 1024 1024",
                  "block.first.1 1088 1024 0 0", "block.first.2 1024 1024 0 0",
                  "block.conv 1600 1024 0 -1024", "block.bn 1088 1024 0 0",
                  "block.add 2048 1024 0 0", "block.relu 1024 1024 0 0"));
  EXPECT_EQ(Timed({}, {.runs = 1, .fuse = false}).peak_bytes, 3072);
  EXPECT_EQ(Timed({}, {.runs = 1, .fuse = true}).peak_bytes, 2048);
}

TEST(MemoryTest, StepsAndTensorsMatchPaper) {
  const Profile profile = Timed({.view = View::kNode}, {.runs = 1});
  Strings lines;
  for (const StepProfile& step : profile.steps) {
    lines.push_back(absl::StrCat(step.layer, " ", step.macs, " ", step.bytes));
    EXPECT_GT(step.lat, 0);
  }
  // Folding a batch norm leaves a bias of 16 bytes.
  EXPECT_THAT(lines, ElementsAre("stem 0 2048", "block.first.0 9216 2640",
                                 "block.conv 9216 3664"));
  lines.clear();
  for (const TensorLife& tensor : profile.tensors) {
    lines.push_back(absl::StrCat(tensor.shape.ToString(), " ", tensor.bytes,
                                 " ", tensor.first_step, tensor.last_step));
  }
  // The last step overwrites the first tensor.
  EXPECT_THAT(lines, ElementsAre("1x4x8x8 1024 01", "1x4x8x8 1024 12",
                                 "1x4x8x8 1024 22"));
}

TEST(MemoryTest, AllMatchesPaper) {
  EXPECT_THAT(
      Memory(View::kAll, /*fuse=*/false),
      ElementsAre("net 10496 8192 3072 1024", "stem 1024 1024 1024 1024",
                  "block 9472 7168 2048 0", "block.first 3712 3072 1024 1024",
                  "block.first.0 1600 1024 1024 1024",
                  "block.first.1 1088 1024 0 0", "block.first.2 1024 1024 0 0",
                  "block.conv 1600 1024 1024 0", "block.bn 1088 1024 0 0",
                  "block.add 2048 1024 0 -1024", "block.relu 1024 1024 0 0"));
}

TEST(MemoryTest, NodeMatchesPaper) {
  EXPECT_THAT(Memory(View::kNode, /*fuse=*/false),
              ElementsAre("net 10496 8192 3072 1024"));
  EXPECT_THAT(Memory(View::kNode, /*fuse=*/true),
              ElementsAre("net 10496 8192 2048 1024"));
}

TEST(ViewTest, DepthLetsAModuleStandForItsContents) {
  EXPECT_THAT(
      Memory(View::kTape, /*fuse=*/false, 1),
      ElementsAre("stem 1024 1024 1024 1024", "block 9472 7168 2048 0"));
  EXPECT_THAT(
      Memory(View::kAll, /*fuse=*/false, 1),
      ElementsAre("net 10496 8192 3072 1024", "stem 1024 1024 1024 1024",
                  "block 9472 7168 2048 0"));
  EXPECT_EQ(Memory(View::kTape, true, 0), Memory(View::kNode, true));
}

TEST(ViewTest, AModuleShowsWhatEntersAndLeavesIt) {
  ASSERT_OK_AND_ASSIGN(const Profile profile,
                       CountModel(ResidualBlock(), {.view = View::kAll}));
  const Row& block = profile.layers[2];
  EXPECT_EQ(block.type, "BasicBlock");
  EXPECT_EQ(block.depth, 1);
  EXPECT_EQ(block.params, 2 * (144 + 8));
  EXPECT_THAT(block.in_shapes, ElementsAre(Shape{1, 4, 8, 8}));
  EXPECT_THAT(block.out_shapes, ElementsAre(Shape{1, 4, 8, 8}));
  EXPECT_FALSE(block.measured);
}

TEST(TimingTest, AFusedLayerSaysWhereItsTimeWent) {
  Strings homes;
  for (const Row& row : Timed({}, {.runs = 3}).layers) {
    homes.push_back(row.measured->fused_into);
    EXPECT_EQ(row.measured->lat > 0, homes.back().empty()) << row.name;
  }
  EXPECT_THAT(homes, ElementsAre("", "", "block.first.0", "block.first.0", "",
                                 "block.conv", "block.conv", "block.conv"));
}

TEST(TimingTest, NothingIsCountedTwice) {
  for (const View view : {View::kTape, View::kAll, View::kNode}) {
    const Profile profile = Timed({.view = view}, {.runs = 1});
    double milliseconds = 0;
    double percent = 0;
    for (const Row& row : profile.layers) {
      milliseconds += row.measured->net_lat;
      percent += row.measured->lat_percent;
    }
    const double whole = profile.total.measured->lat;
    EXPECT_LE(milliseconds, whole + 1e-9);
    if (view != View::kTape) {
      EXPECT_NEAR(milliseconds, whole, 1e-9);
    }
    EXPECT_NEAR(percent, 100, 1e-9);
  }
}

TEST(PaceTest, WaitsForRunsBetweenTwoFastLoops) {
  ProbeLog log;
  // Only run 3 has the best speed on both sides.
  for (const double speed : {50, 100, 60, 100, 100, 50, 50, 50, 50, 50, 50}) {
    log.Add({speed, /*exchange=*/speed == 50 ? 9.0 : 7.0});
  }
  EXPECT_FALSE(log.IsSteady(10, 0));
  EXPECT_TRUE(log.IsSteady(9, 0));
  EXPECT_EQ(log.Summary(10).held, 60);
  log.Add({99.5});
  EXPECT_FALSE(log.IsSteady(10, 0));
  log.Add({100});
  EXPECT_TRUE(log.IsSteady(10, 0));
  EXPECT_THAT(log.LeastDisturbed(10),
              ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 11));
  EXPECT_THAT(log.Summary(10), testing::FieldsAre(100, 99.5, 7, 2));
}

TEST(PaceTest, AsksLessAsItWaits) {
  ProbeLog log;
  log.Add({100});
  for (int run = 0; run < 10; ++run) log.Add({95});
  EXPECT_FALSE(log.IsSteady(10, 0.4));
  EXPECT_TRUE(log.IsSteady(10, 0.5));
}

TEST(PaceTest, CountsTheRunsThatWereAskedFor) {
  EXPECT_FALSE(Timed({}, {.runs = 10}).pace);
  const Profile profile = Timed({}, {.runs = 10, .patience_seconds = 0.01});
  EXPECT_EQ(profile.runs, 10);
  EXPECT_GT(profile.pace.value().held, 0);
  EXPECT_LE(profile.pace->held, profile.pace->best);
  EXPECT_LE(profile.total.measured->lat_min, profile.total.measured->lat_q1);
}

TEST(TimingTest, ReportsProgressAndCuts) {
  Strings calls;
  TimingOptions timing = {
      .warmup = 1, .runs = 2, .on_progress = [&](const TimingProgress& p) {
        calls.push_back(absl::StrCat(p.warming_up ? "warm " : "timed ", p.done,
                                     "/", p.total));
      }};
  EXPECT_THAT(Timed({}, timing).notices, testing::IsEmpty());
  EXPECT_THAT(calls, ElementsAre("warm 0/1", "warm 1/1", "timed 0/2",
                                 "timed 1/2", "timed 2/2"));
  const Profile cut = Timed({}, {.budget_seconds = 0});
  EXPECT_EQ(cut.runs, 1);
  EXPECT_THAT(cut.notices,
              ElementsAre(HasSubstr("1 of 5 warm-up and 1 of 50 timed")));
}

}  // namespace
}  // namespace strider::model
