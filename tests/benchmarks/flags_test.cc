#include "strider/benchmarks/convolution/flags.h"

#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::bench {
namespace {

using test::Fails;

Contenders Unused(Problem& /*problem*/, Context& /*context*/) {
  return absl::UnimplementedError("parsing runs nothing");
}

absl::StatusOr<Flags> Parse(const std::string& line) {
  return ParseFlags(absl::StrSplit(line, ' ', absl::SkipEmpty()),
                    {{"native", Unused},
                     {"peer", Unused},
                     {.name = "absent", .build_flag = "--config=absent"}});
}

TEST(Flags, DefaultToATourOfResNeXt) {
  ASSERT_OK_AND_ASSIGN(const Flags flags, Parse(""));
  EXPECT_EQ(flags.workload.layers.size(), 24);
  EXPECT_EQ(flags.workload.layers[0].n, 1);
  ASSERT_EQ(flags.backends.size(), 1);
  EXPECT_EQ(flags.backends[0].name, "native");
  EXPECT_EQ(flags.settings.layout, Layout::kChannelsLast);
  EXPECT_FALSE(flags.settings.int8 || flags.settings.add ||
               flags.settings.relu);
  EXPECT_FALSE(flags.csv || flags.profile);
}

TEST(Flags, RefuseToWriteOverTheWorkload) {
  const std::string path = testing::TempDir() + "kept.csv";
  std::ofstream(path) << "c,h,w,k,kh,kw\n1,1,1,1,1,1\n";
  for (const char* flag :
       {" --csv ", " --benchmark_out=", " --benchmark-out "}) {
    EXPECT_TRUE(Fails(Parse(absl::StrCat("--workload ", path, flag, path)),
                      "an input's file"));
  }
}

TEST(Flags, TakeDashesAndUnderscoresInNamesButLeaveValuesAlone) {
  ASSERT_OK_AND_ASSIGN(
      const Flags flags,
      Parse("--algorithm direct --post add_relu --in_place --dtype=INT8 "
            "--act_bits=7 --layout nchw "
            "--threads 010 --backend peer,native --csv=a_b-c.csv --profile "
            "--profile_folder x_y --wait 0 --warmup 4 --active 5 "
            "--benchmark-filter -a-b --benchmark-list-tests "
            "--benchmark_min-time=1"));
  const Settings& settings = flags.settings;
  EXPECT_TRUE(settings.add && settings.relu && settings.in_place &&
              settings.int8);
  EXPECT_EQ(settings.activation_bits, 7);
  EXPECT_EQ(settings.layout, Layout::kContiguous);
  EXPECT_EQ(settings.algorithm, ConvAlgorithm::kDirect);
  EXPECT_EQ(flags.threads, 10);
  EXPECT_EQ(flags.backends.at(0).name + flags.backends.at(1).name,
            "peernative");
  EXPECT_EQ(flags.csv, "a_b-c.csv");
  const auto& [folder, wait, warmup, active] = flags.profile.value();
  EXPECT_EQ(folder, "x_y");
  EXPECT_EQ((std::vector{wait, warmup, active}), (std::vector{0, 4, 5}));
  EXPECT_EQ(flags.benchmark_flags,
            (std::vector<std::string>{"--benchmark_filter=-a-b",
                                      "--benchmark_list_tests",
                                      "--benchmark_min_time=1"}));
}

TEST(Flags, SelectRowsBeforeOverridingTheirBatchSize) {
  ASSERT_OK_AND_ASSIGN(const Flags flags,
                       Parse("--workload regnet --batch 3 --bs 64"));
  ASSERT_EQ(flags.workload.layers.size(), 1);
  EXPECT_EQ(flags.workload.layers[0].input_shape(), (Shape{3, 224, 112, 112}));
}

TEST(Flags, ASeedAloneDecidesTheRandomLayers) {
  const auto layers = [](const char* flags) {
    return Parse(flags).value().workload.layers;
  };
  const std::vector<Layer> first = layers("--workload random --seed 1");
  ASSERT_EQ(first.size(), 100);
  EXPECT_EQ(first, layers("--workload RANDOM --seed 1"));
  EXPECT_NE(first, layers("--workload random --seed 2"));
  EXPECT_TRUE(std::ranges::any_of(first, &Layer::contiguous));
  for (const Layer& layer : layers("--workload random --layout nhwc")) {
    EXPECT_OK(layer.Validate());
    EXPECT_FALSE(layer.contiguous) << layer.name;
  }
}

TEST(Flags, HelpNamesTheWorkloadsAndBackends) {
  ASSERT_OK_AND_ASSIGN(const Flags flags, Parse("--help"));
  EXPECT_THAT(flags.help, testing::HasSubstr("regnet"));
  EXPECT_THAT(flags.help, testing::HasSubstr("native, peer, absent"));
}

TEST(Flags, NameTheValueAndTheRuleInOneLine) {
  const std::vector<const char*> cases[] = {
      {"--bogus 3", "unknown argument --bogus"},
      {"stem", "unknown argument stem"},
      {"--threads", "--threads"},
      {"--threads -1", "--threads", "-1", "0 to 1024"},
      {"--batch 0", "--batch", "\"0\""},
      {"--batch 1.5", "--batch", "1.5"},
      {"--workload regnet --bs 1", "--bs 1", "32, 64"},
      {"--workload resnet", "resnet", "stem"},
      {"--shape 1,2,3", "--shape 1,2,3", "n,c,h,w"},
      {"--shape 1,1,1,1,1,1,1 --workload stem", "--shape", "--workload"},
      {"--post gelu", "gelu", "add_relu"},
      {"--in-place", "--post add"},
      {"--seed 1", "--workload random"},
      {"--precision half", "half", "fast"},
      {"--precision fast --dtype int8", "--dtype float32"},
      {"--algorithm int16", "--precision fast"},
      {"--act-bits 7", "--dtype int8"},
      {"--dtype int8 --act-bits 6", "\"6\"", "7 to 8"},
      {"--backend native,mkl", "mkl", "native, peer"},
      {"--backend absent", "--config=absent"},
      {"--backend peer,peer", "twice"},
      {"--active 2", "--profile"},
      {"--profile --active 0", "--active", "\"0\""},
      {"--csv .", "must name a file"},
      {"--csv nowhere/out.csv", "no folder nowhere"},
  };
  for (const std::vector<const char*>& words : cases) {
    const absl::Status status = Parse(words[0]).status();
    for (size_t i = 1; i < words.size(); ++i) {
      EXPECT_TRUE(Fails(status, words[i])) << words[0];
    }
    EXPECT_FALSE(Fails(status, "\n")) << status;
  }
}

}  // namespace
}  // namespace strider::bench
