#include "strider/report/compare/compare.h"

#include <fstream>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::report {
namespace {

using model::Profile;
using model::Row;
using test::Fails;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Strings = std::vector<std::string>;
using enum Verdict;

Row Layer(const char* name, double ms, double spread = 0.01) {
  const double quartile = ms * (1 + spread);
  return {.name = name,
          .depth = 1,
          .measured = model::Measurement{.lat = quartile,
                                         .lat_min = ms,
                                         .lat_q1 = quartile,
                                         .lat_q3 = 3 * quartile}};
}

// On a machine at rest.
Profile Of(const std::vector<Row>& layers, double spread = 0.01) {
  double total = 0;
  for (const Row& layer : layers) total += layer.measured->lat_min;
  return {.name = "net",
          .total = Layer("net", total, spread),
          .layers = layers,
          .runs = 50,
          .pace = model::Pace{.best = 100, .held = 100}};
}

Profile Taking(double ms, double spread = 0.01) {
  return Of({Layer("a", ms, spread)}, spread);
}

Verdict OnTotal(const Profile& before, const Profile& after,
                const CompareOptions& options = {}) {
  return CompareProfiles(before, after, options).value().total.verdict;
}

// "name old new" for each layer.
Strings Pairs(const std::vector<Row>& before, const std::vector<Row>& after) {
  const ModelComparison result = CompareProfiles(Of(before), Of(after)).value();
  Strings lines;
  for (const Change& layer : result.layers) {
    lines.push_back(absl::StrCat(layer.name, " ", layer.old_ms.value_or(-1),
                                 " ", layer.new_ms.value_or(-1)));
  }
  return lines;
}

TEST(CompareTest, NeedsTheThresholdAndTheNoise) {
  EXPECT_EQ(OnTotal(Taking(100), Taking(104)), kSame);
  EXPECT_EQ(OnTotal(Taking(100), Taking(106)), kUnclear);
  EXPECT_EQ(OnTotal(Taking(100), Taking(108)), kSlower);
  EXPECT_EQ(OnTotal(Taking(108), Taking(100)), kFaster);
  EXPECT_EQ(OnTotal(Taking(100), Taking(108), {.threshold = 0.1}), kSame);
  EXPECT_EQ(OnTotal(Taking(100), Taking(103), {.threshold = 0}), kSlower);
}

TEST(CompareTest, BlamesOnlyTheSlowerSidesSpread) {
  EXPECT_EQ(OnTotal(Taking(100), Taking(120, 0.4)), kUnclear);
  EXPECT_EQ(OnTotal(Taking(100, 0.4), Taking(120)), kSlower);
  EXPECT_EQ(OnTotal(Taking(120, 0.4), Taking(100)), kUnclear);
}

TEST(CompareTest, TakesALayersLuckyMinimumForNoProof) {
  const auto on_layer = [](double old_spread) {
    return CompareProfiles(Taking(100, old_spread), Taking(120))
        ->layers[0]
        .verdict;
  };
  EXPECT_EQ(on_layer(0.01), kSlower);
  EXPECT_EQ(on_layer(0.15), kUnclear);
}

TEST(CompareTest, SeesAMachineThatWasBusyThroughout) {
  Profile halved = Taking(190);
  halved.pace = model::Pace{.best = 50, .held = 50};
  ASSERT_OK_AND_ASSIGN(const ModelComparison result,
                       CompareProfiles(Taking(100), halved));
  EXPECT_FALSE(result.regressed());
  EXPECT_EQ(result.total.verdict, kUnclear);
  EXPECT_THAT(result.warnings,
              ElementsAre(HasSubstr("50% of its best pace during the new")));
}

TEST(CompareTest, DoesNotExcuseAMachineThatWasAsBusyBefore) {
  Profile before = Taking(100);
  Profile after = Taking(110);
  after.pace->held = 96;
  EXPECT_EQ(OnTotal(before, after), kUnclear);
  before.pace->held = 96;
  EXPECT_EQ(OnTotal(before, after), kSlower);
}

TEST(CompareTest, AllowsForThreadsThatRanFurtherApart) {
  Profile before = Of({Layer("a", 30), Layer("b", 70)});
  Profile after = Of({Layer("a", 37), Layer("b", 72)});
  before.pace->exchange = 50;
  after.pace->exchange = 45;
  EXPECT_TRUE(CompareProfiles(before, after)->regressed());
  after.pace->exchange = 18;
  EXPECT_FALSE(CompareProfiles(before, after)->regressed());
  EXPECT_THAT(CompareProfiles(before, after)->warnings,
              ElementsAre(HasSubstr("new profile's threads")));
  after.total = Layer("net", 120);
  EXPECT_EQ(OnTotal(before, after), kSlower);
}

TEST(CompareTest, BlamesTheMachineOnlyAsFarAsTheOtherLayersShow) {
  const auto with = [](double first, double others, double pace) {
    std::vector<Row> layers(8, Layer("a", others));
    layers[0] = Layer("first", first);
    Profile profile = Of(layers);
    profile.pace->held = pace;
    return profile;
  };
  const auto on_first = [](const Profile& before, const Profile& after) {
    return CompareProfiles(before, after).value().layers[0].verdict;
  };
  const Profile calm = with(100, 100, 100);
  EXPECT_EQ(on_first(calm, with(120, 100, 85)), kSlower);
  EXPECT_EQ(on_first(calm, with(120, 115, 85)), kUnclear);
  // On an overloaded machine they show nothing.
  EXPECT_EQ(on_first(with(100, 100, 50), with(190, 100, 50)), kUnclear);
  // The others excuse no more than the pace allows.
  EXPECT_EQ(on_first(calm, with(120, 120, 100)), kSlower);
  // Others that got faster count against it only if the machine did.
  EXPECT_EQ(on_first(with(100, 100, 90), with(108, 90, 100)), kSlower);
  EXPECT_EQ(on_first(calm, with(108, 90, 100)), kUnclear);
}

TEST(CompareTest, DistrustsFewRuns) {
  Profile once = Taking(120, 0);
  once.runs = 1;
  EXPECT_EQ(OnTotal(Taking(100), once), kUnclear);
  EXPECT_THAT(CompareProfiles(Taking(100), once)->warnings,
              ElementsAre(HasSubstr("1 of the 5 runs")));
}

TEST(CompareTest, CatchesOneLayerUnlessItIsMinor) {
  const Profile before = Of({Layer("a", 94), Layer("b", 5), Layer("c", 1)});
  const auto after = [&](double b, double c) {
    return CompareProfiles(before,
                           Of({Layer("a", 94), Layer("b", b), Layer("c", c)}))
        .value();
  };
  EXPECT_EQ(after(6, 1).total.verdict, kSame);
  EXPECT_EQ(after(6, 1).layers[1].verdict, kSlower);
  EXPECT_TRUE(after(6, 1).regressed());
  EXPECT_EQ(after(5, 1.5).layers[2].verdict, kMinor);
  EXPECT_FALSE(after(5, 1.5).regressed());
  EXPECT_EQ(after(5, 3).layers[2].verdict, kSlower);
}

TEST(CompareTest, MatchesAddedRemovedAndRepeatedNames) {
  EXPECT_THAT(Pairs({Layer("r", 1), Layer("gone", 2), Layer("r", 3)},
                    {Layer("new", 4), Layer("r", 5), Layer("r", 6)}),
              ElementsAre("new -1 4", "r 1 5", "r #2 3 6", "gone 2 -1"));
  // A call that is added in front does not shift the others.
  Row wide = Layer("r", 9);
  wide.in_shapes = {Shape{1, 64}};
  EXPECT_THAT(Pairs({Layer("r", 1)}, {wide, Layer("r", 2)}),
              ElementsAre("r -1 9", "r #2 1 2"));
  EXPECT_THAT(Pairs({Layer("r", 1)}, {wide}), ElementsAre("r 1 9"));
}

TEST(CompareTest, TakesFusionForNoRegression) {
  Row fused = Layer("add", 0);
  fused.measured->fused_into = "conv";
  const std::vector<Row> apart = {Layer("conv", 10), Layer("add", 5)};
  const std::vector<Row> together = {Layer("conv", 13), fused};
  EXPECT_THAT(Pairs(apart, together), ElementsAre("conv 15 13", "add 0 0"));
  EXPECT_THAT(Pairs(together, apart), ElementsAre("conv 13 15", "add 0 0"));
}

TEST(CompareTest, RefusesWhatItCannotJudge) {
  EXPECT_TRUE(Fails(CompareProfiles(Taking(1), {}), "new", "no times"));
  EXPECT_TRUE(Fails(CompareProfiles(Taking(1), Taking(1), {.threshold = -1}),
                    "threshold is -1"));
}

constexpr char kVersionOne[] = "tests/cli/data/profile_v1.json";

absl::StatusOr<Comparison> WithEdit(const char* from, const char* to) {
  std::ostringstream text;
  text << std::ifstream(kVersionOne).rdbuf();
  const std::string path = testing::TempDir() + "/edited.json";
  std::ofstream(path) << absl::StrReplaceAll(text.str(), {{from, to}});
  return CompareFiles(kVersionOne, path);
}

TEST(CompareFilesTest, ReadsVersionOne) {
  ASSERT_OK_AND_ASSIGN(const Comparison result,
                       WithEdit(R"("fuse")", R"("later": [1], "fuse")"));
  EXPECT_THAT(result.warnings, IsEmpty());
  ASSERT_EQ(result.models.size(), 1U);
  const ModelComparison& model = result.models[0];
  EXPECT_THAT(model.warnings, IsEmpty());
  EXPECT_DOUBLE_EQ(model.total.new_ms.value(), 0.002625);
  ASSERT_EQ(model.layers.size(), 3U);
  EXPECT_EQ(model.layers[0].name, "relu");
  EXPECT_EQ(model.layers[0].old_ms, 0.00038);
  EXPECT_FALSE(result.regressed());
}

TEST(CompareFilesTest, SaysWhatElseDiffers) {
  EXPECT_THAT(WithEdit(R"("threads": 1)", R"("threads": 8)").value().warnings,
              ElementsAre("The machines differ: threads was 1 and is 8."));
  EXPECT_THAT(WithEdit(R"("isa")", R"("gpu": "G", "isa")").value().warnings,
              ElementsAre(HasSubstr(R"(gpu was none and is "G")")));
  EXPECT_THAT(WithEdit(R"("fuse": true)", R"("fuse": false)").value().warnings,
              ElementsAre("The settings differ: fuse was true and is false."));
  EXPECT_THAT(WithEdit("native", "xnnpack").value().models[0].warnings,
              ElementsAre("The backend was native and is xnnpack."));
  EXPECT_THAT(WithEdit("std_conv_3x3", "v2").value().models[0].warnings,
              ElementsAre("The model was std_conv_3x3 and is v2."));
}

TEST(CompareFilesTest, NamesWhatIsWrong) {
  EXPECT_TRUE(Fails(WithEdit("]\n}", "]"), "edited.json", "not JSON"));
  EXPECT_TRUE(Fails(WithEdit(R"(_version": 1)", R"(_version": 2)"),
                    "format_version is 2"));
  EXPECT_TRUE(Fails(WithEdit("format_version", "v"), "no format_version"));
  EXPECT_TRUE(Fails(WithEdit("0.00038,", R"("fast",)"),
                    R"(models[0].layers[0].lat_min is "fast")"));
  EXPECT_TRUE(Fails(WithEdit("0.00038,", "-1,"), "lat_min is -1"));
  EXPECT_TRUE(Fails(WithEdit("0.00038,", "7,"), "in that order"));
  EXPECT_TRUE(Fails(WithEdit(R"("warmup")", R"("runs")"), R"("runs" twice)"));
  EXPECT_TRUE(Fails(CompareFiles(kVersionOne, "tests"), "cannot read tests"));
}

}  // namespace
}  // namespace strider::report
