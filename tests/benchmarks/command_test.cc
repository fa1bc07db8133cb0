// The benchmark from its arguments to its exit status. Nothing here depends on
// how long anything takes.

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strider/benchmarks/convolution/backend.h"
#include "strider/benchmarks/convolution/harness.h"
#include "strider/profiler/scope.h"

namespace strider::bench {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string OneLayer() { return "--shape 2,8,6,5,16,3,3,1,1,1,1 "; }

// Right but for the last element, which is off by `kError`.
template <int kError>
Contenders CreateWrong(Problem& problem, Context& context) {
  Contenders contenders = AllBackends()[0].create(problem, context);
  contenders->front().store_output = [&problem] {
    if (problem.settings.int8) {
      uint8_t& last = problem.output.elements<uint8_t>().back();
      last += last < 128 ? kError : -kError;
    } else {
      problem.output.elements<float>().back() += kError * 1e-3F;
    }
    return absl::OkStatus();
  };
  return contenders;
}

Contenders CreateIdle(Problem& /*problem*/, Context& /*context*/) {
  return std::vector<Contender>{{"nothing", absl::OkStatus}};
}

// The first contender becomes slow once it has been checked and its calls have
// been counted out, which is when the second is loaded.
Contenders CreateStalling(Problem& problem, Context& context) {
  static bool stalled = false;
  static int slow_calls = 0;
  const Contender native = AllBackends()[0].create(problem, context)->front();
  const auto run = [native] {
    if (!stalled) return native.run();
    std::this_thread::sleep_for(std::chrono::milliseconds(70));
    return ++slow_calls <= 50 ? absl::OkStatus()
                              : absl::AbortedError("the turn goes on and on");
  };
  const auto stall = [] {
    stalled = true;
    return absl::OkStatus();
  };
  return std::vector<Contender>{{"stalling", run},
                                {"steady", native.run, stall}};
}

std::vector<Backend> TestBackends() {
  std::vector<Backend> backends = AllBackends();
  backends.push_back({"off_by_one", CreateWrong<1>, /*exact_int8=*/true});
  backends.push_back({"rounding_peer", CreateWrong<1>});
  backends.push_back({"wrong_peer", CreateWrong<9>});
  backends.push_back({"idle", CreateIdle, /*exact_int8=*/true});
  backends.push_back({"stalling", CreateStalling});
  return backends;
}

class Command : public testing::Test {
 protected:
  void SetUp() override {
    fs::remove_all(folder_);
    fs::create_directories(folder_);
  }

  // As under `bazel run` from the test's folder. It needs a process of its own,
  // since Google Benchmark's flags are globals.
  int Run(const std::string& line) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      setenv("BUILD_WORKING_DIRECTORY", folder_.c_str(), /*replace=*/1);
      if (!std::freopen((folder_ / "out").c_str(), "w", stdout) ||
          !std::freopen((folder_ / "err").c_str(), "w", stderr)) {
        std::abort();
      }
      std::exit(RunCommand(absl::StrSplit("--benchmark_min_time=0s " + line,
                                          ' ', absl::SkipEmpty()),
                           TestBackends()));
    }
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  std::string Read(const fs::path& name) const {
    std::ostringstream text;
    text << std::ifstream(folder_ / name).rdbuf();
    return text.str();
  }

  const fs::path folder_ = fs::path(testing::TempDir()) / "command";
};

TEST_F(Command, TimesAWorkloadFileAndWritesCsv) {
  std::ofstream(folder_ / "in.csv")
      << "Name;C;H;W;K;KH;KW;Count;Note\r\n"
         "a;4;5;5;8;1;1;2;\r\nb;4;5;5;8;3;3;3;\r\n";
  ASSERT_EQ(Run("--workload in.csv --backend native,reference --threads 2 "
                "--csv out.csv"),
            0)
      << Read("err");
  EXPECT_THAT(Read("out"),
              AllOf(HasSubstr("2 threads"), HasSubstr("vs reference"),
                    ContainsRegex("total +5 +native")));
  EXPECT_THAT(Read("err"), HasSubstr("unknown column \"Note\""));
  const std::vector<std::string> rows = absl::StrSplit(Read("out.csv"), '\n');
  EXPECT_THAT(rows,
              testing::ElementsAre(
                  StartsWith("name,count,backend,kernel,ms,gflops,error"),
                  StartsWith("a,2,native,"), StartsWith("a,2,reference,"),
                  StartsWith("b,3,native,"), StartsWith("b,3,reference,"), ""));
}

TEST_F(Command, RacesTransposedAndThreeDimensionalLayers) {
  std::ofstream(folder_ / "in.csv")
      << "c,d,h,w,k,kd,kh,kw,sh,sw,ph,groups,transposed\n"
         "8,4,5,6,12,3,3,2,1,2,1,1,0\n"
         "8,1,5,6,12,1,4,2,2,2,1,2,1\n"
         "8,3,5,6,12,2,2,3,2,2,0,1,1\n";
  const bool onednn = AllBackends().back().create != nullptr;
  for (const char* type : {"float32", "int8 --act-bits 7"}) {
    EXPECT_EQ(
        Run(absl::StrCat("--workload in.csv --threads 1 --post add_relu "
                         "--backend native,",
                         onednn ? "onednn" : "reference", " --dtype ", type)),
        0)
        << Read("err");
    EXPECT_THAT(Read("out"), AllOf(HasSubstr("t4x2s2g2_8to12_5x6"),
                                   Not(HasSubstr("WRONG"))));
  }
}

// All but cuda, which needs a GPU or the double in //tests/cuda.
TEST_F(Command, EveryLinkedBackendIsRightInEveryMode) {
  std::vector<std::string> linked;
  for (const Backend& backend : AllBackends()) {
    if (backend.create == nullptr || backend.name == "cuda") continue;
    linked.emplace_back(backend.name);
  }
  for (const char* type : {"float32", "int8 --act-bits 7"}) {
    for (const char* mode :
         {"none", "relu --layout nchw", "add", "add_relu --layout nchw",
          "add --in-place --layout nchw", "add_relu --in-place"}) {
      const std::string line = absl::StrCat(
          "--shape 2,16,7,6,32,3,2,2,1,1,0,1,2,2 --threads 1 --backend ",
          absl::StrJoin(linked, ","), " --dtype ", type, " --post ", mode);
      EXPECT_EQ(Run(line), 0) << line << '\n' << Read("err");
      const std::string out = Read("out");
      EXPECT_THAT(out, Not(HasSubstr("WRONG"))) << line;
      for (const std::string& name : linked) {
        // Its row of the totals, which names no kernel.
        EXPECT_THAT(out, testing::ContainsRegex(" " + name + " +[0-9]+\\."));
      }
    }
  }
}

TEST_F(Command, AMismatchFailsTheRunAndLeavesTheCsvAlone) {
  std::ofstream(folder_ / "out.csv") << "earlier";
  for (const char* flags :
       {"native,wrong_peer", "off_by_one", "off_by_one --dtype int8", "idle",
        "native,idle", "native,idle --dtype int8",
        "native,idle --post add --in-place"}) {
    EXPECT_EQ(Run(OneLayer() + "--csv out.csv --backend " + flags), 1) << flags;
    EXPECT_THAT(Read("err"), AllOf(HasSubstr("3x3_8to16_6x5"),
                                   HasSubstr("does not match the reference")));
    EXPECT_EQ(Read("out.csv"), "earlier");
  }
}

TEST_F(Command, APeersWrongInt8IsReportedAndTheRunGoesOn) {
  ASSERT_EQ(Run(OneLayer() +
                "--dtype int8 --backend native,rounding_peer,wrong_peer"),
            0);
  EXPECT_THAT(
      Read("out"),
      AllOf(HasSubstr("wrong_peer is WRONG on 1 of 1 layers, by up to 9"),
            Not(HasSubstr("rounding_peer is WRONG"))));
}

TEST_F(Command, ATurnEndsThoughItsCallsStall) {
  EXPECT_EQ(Run(OneLayer() + "--threads 1 --backend stalling"), 0)
      << Read("err");
}

TEST_F(Command, ATableThatCannotBeWrittenIsAFailure) {
  fs::create_symlink("/dev/full", folder_ / "out");
  EXPECT_EQ(Run(OneLayer()), 1);
  EXPECT_EQ(Read("err"), "conv: cannot write to standard output\n");
}

TEST_F(Command, ALayersNameStaysText) {
  std::ofstream(folder_ / "in.csv")
      << "name,c,h,w,k,kh,kw\n\"=a,\"\"b\x1b\",8,4,4,8,1,1\n";
  ASSERT_EQ(Run("--workload in.csv --csv out.csv"), 0) << Read("err");
  EXPECT_THAT(Read("out"), HasSubstr("\n=a,\"b\\x1b "));
  EXPECT_THAT(Read("out.csv"), HasSubstr("\n\"'=a,\"\"b\\x1b\","));
  ASSERT_EQ(Run("--workload in.csv --benchmark_format=csv"), 0);
  EXPECT_THAT(Read("out"), HasSubstr("\n\"'=a,\"\"b\\x1b/"));
}

TEST_F(Command, GoogleBenchmarksFlagsWork) {
  ASSERT_EQ(
      Run("--workload tiny --benchmark_list_tests --benchmark_filter=^1x1_5"),
      0);
  EXPECT_EQ(Read("out"), "1x1_512to2048_4x2/manual_time\n");

  ASSERT_EQ(
      Run(OneLayer() + "--benchmark_format=json --benchmark_repetitions=2"), 0);
  EXPECT_THAT(Read("out"), AllOf(StartsWith("{"), EndsWith("}\n"),
                                 HasSubstr("\"native_ms\""),
                                 HasSubstr("\"aggregate_name\": \"median\"")));

  ASSERT_EQ(Run(OneLayer() + "--benchmark_out=out.json"), 0);
  EXPECT_THAT(Read("out.json"), HasSubstr("\"native_gflops\""));
  EXPECT_THAT(Read("out"), HasSubstr("total"));
}

TEST_F(Command, BadInputGetsOneLineAndAFailure) {
  for (const char* flags :
       {"--bogus", "--benchmark_bogus=1", "--benchmark_format=xml",
        "--benchmark_filter=absent", "--benchmark_repetitions=0",
        "--benchmark_repetitions=x", "--benchmark_min_time=soon",
        "--batch 2000000000"}) {
    EXPECT_EQ(Run(OneLayer() + flags), 1) << flags;
    EXPECT_THAT(Read("err"), testing::MatchesRegex("[^\n]+\n")) << flags;
    EXPECT_EQ(Read("out"), "") << flags;
  }
}

TEST_F(Command, ProfileWritesOneTraceOfTheActiveSteps) {
  const int status =
      Run(OneLayer() +
          "--profile --profile-folder traces --wait 2 --warmup 1 --active 2");
  if (!profiler::kTracingCompiledIn) {
    EXPECT_EQ(status, 1);
    return;
  }
  ASSERT_EQ(status, 0) << Read("err");
  EXPECT_THAT(Read("out"), AllOf(HasSubstr("Self CPU"),
                                 ContainsRegex("6x5 on native[^\n]* 2[ \n]")));
  const std::vector<fs::path> traces(fs::directory_iterator(folder_ / "traces"),
                                     {});
  ASSERT_EQ(traces.size(), 1);
  EXPECT_THAT(Read(traces[0]),
              AllOf(Not(HasSubstr("ProfilerStep#2")),
                    HasSubstr("ProfilerStep#3"), HasSubstr("ProfilerStep#4"),
                    Not(HasSubstr("ProfilerStep#5")), HasSubstr("[memory]")));
}

}  // namespace
}  // namespace strider::bench
