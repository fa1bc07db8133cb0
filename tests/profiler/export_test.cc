#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "nlohmann/json.hpp"
#include "strider/tests/profiler/recording.h"

namespace strider::profiler {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using test::Fails;
using testing::ContainsRegex;
using ExportTest = RecordingTest;

fs::path EmptyFolder() {
  fs::path folder = fs::path(testing::TempDir()) / "export_test";
  fs::remove_all(folder);
  fs::create_directories(folder);
  return folder;
}

std::string Read(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::vector<std::string> FilesIn(const fs::path& folder) {
  std::vector<std::string> names;
  for (const auto& file : fs::directory_iterator(folder)) {
    names.push_back(file.path().filename());
  }
  return names;
}

std::string Exported(decltype(ExportStacks) write, const Trace& trace) {
  const fs::path path = EmptyFolder() / "file";
  EXPECT_OK(write(trace, path));
  return Read(path);
}

std::vector<json> ExportedSpans(const Trace& trace) {
  const json file = json::parse(Exported(ExportChromeTrace, trace));
  std::vector<json> spans;
  for (const json& event : file.at("traceEvents")) {
    if (event.at("ph") == "X") spans.push_back(event);
  }
  return spans;
}

Trace Sample() {
  return {.base_time_ns = 1'700'000'000'000'000'000,
          .dropped_events = 5,
          .record_shapes = true,
          .profile_memory = true,
          .with_flops = true,
          .spans = {{.end_ns = 9'000'000, .self_ns = 7, .is_step = true},
                    {.begin_ns = 7,
                     .end_ns = 9'000'000,
                     .self_ns = 8'999'993,
                     .flops = 100,
                     .name = 1,
                     .parent = 0,
                     .details = 0,
                     .category = Category::kOperator,
                     .unfinished = true},
                    {.begin_ns = 1050,
                     .end_ns = 2050,
                     .name = 2,
                     .parent = 1,
                     .category = Category::kWorkerShare}},
          .memory_events = {{.time_ns = 500,
                             .address = 4096,
                             .bytes = -64,
                             .total_allocated = 128}},
          .threads = {{42, "app"}},
          .names = {"ProfilerStep#3", "conv2d", "tiles"},
          .details = {{.inputs = {{{1, 3, 8, 8}, "float32"}},
                       .args = {{"stride", std::vector<int64_t>{2, 2}}}}}};
}

TEST(FormatTest, TheChromeTraceIsSchemaOne) {
  const std::string text = Exported(ExportChromeTrace, Sample());
  EXPECT_TRUE(json::accept(text));
  EXPECT_EQ(absl::StrReplaceAll(
                text, {{absl::StrCat("\"pid\":", getpid()), "\"pid\":1"}}),
            Read("tests/profiler/testdata/schema1.pt.trace.json"));
  EXPECT_TRUE(ExportedSpans(Trace{}).empty());
}

TEST(FormatTest, FoldedStacksHoldSelfTimesByEnclosingScopes) {
  Trace trace = Sample();
  trace.names[1] = "a;b\n";
  trace.spans.push_back(trace.spans[1]);
  EXPECT_EQ(Exported(ExportStacks, trace),
            "ProfilerStep* 7\nProfilerStep*;a,b\\x0a 17999986\n");
}

TEST(FormatTest, AFrameCannotBreakOrReverseItsLine) {
  Trace trace = Sample();
  trace.names[1] = {'\xe2', '\x80', '\xa8', '\xe2', '\x80', '\xae', '\xff'};
  EXPECT_THAT(Exported(ExportStacks, trace),
              testing::HasSubstr(";\\u2028\\u202e\xef\xbf\xbd "));
}

TEST_F(ExportTest, ValidNamesRoundTrip) {
  const std::vector<std::string> names = {
      "a\"b", "a\\b", "a\tb", "a\x01", "卷积", "😀", "", {"a\0b\n\x7f", 5}};
  const std::vector<json> spans = ExportedSpans(Record({}, [&] {
    for (const std::string& name : names) Scope(name).AddArg(name, name);
  }));
  ASSERT_EQ(spans.size(), names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    EXPECT_EQ(spans[i].at("name"), names[i]);
    EXPECT_EQ(spans[i].at("args").at(names[i]), names[i]);
  }
}

TEST_F(ExportTest, AnyBytesGiveValidJson) {
  // Stray, cut short, overlong, a surrogate and beyond Unicode; then random.
  std::vector<std::string> names = {"a\xffz", "\xe5\x8d", "\xc0\xaf",
                                    "\xed\xa0\x80", "\xf4\x90\x80\x80"};
  std::mt19937 random(2);
  while (names.size() < 3000) {
    std::string& name = names.emplace_back(1 + random() % 4, ' ');
    for (char& byte : name) byte = static_cast<char>(0x70 + random() % 0x90);
  }
  const std::vector<json> spans = ExportedSpans(Record({}, [&] {
    for (const std::string& name : names) Mark(name);
  }));
  ASSERT_EQ(spans.size(), names.size());
  EXPECT_EQ(spans[0].at("name"), "a\uFFFDz");
  for (size_t i = 0; i < names.size(); ++i) {
    const bool valid = json::accept('"' + names[i] + '"');
    EXPECT_EQ(spans[i].at("name") == names[i], valid) << i;
  }
}

TEST_F(ExportTest, ArgumentsKeepTheirTypes) {
  const std::vector<json> spans = ExportedSpans(Record({}, [] {
    Scope scope("conv2d", Category::kOperator);
    scope.AddArg("groups", 1);
    Mark("inner");
    scope.AddArg("groups", INT64_MIN);
    scope.AddArg("padding", {0, 0});
    scope.AddArg("none", std::vector<int64_t>());
    scope.AddArg("scale", 0.1);
    scope.AddArg("limit", -HUGE_VAL);
    scope.AddArg("kernel", "direct");
  }));
  EXPECT_EQ(spans.at(0).at("args"), json::parse(R"({
      "External id": 1, "groups": -9223372036854775808, "padding": [0, 0],
      "none": [], "scale": 0.1, "limit": "-inf", "kernel": "direct"})"));
}

[[gnu::noinline]] void Callee() {
  const Scope scope("leaf");
  Spin(std::chrono::microseconds(5));
}

[[gnu::noinline]] void Caller() {
  Callee();
  asm volatile("");  // Keeps the call from becoming a jump.
}

TEST_F(ExportTest, BothFormatsNameTheCallers) {
  const Trace trace = Record({.with_stack = true}, [] { Caller(); });
  EXPECT_THAT(
      ExportedSpans(trace).at(0).at("args").at("Call stack").get<std::string>(),
      ContainsRegex(R"(^[^;]*Callee\(\);[^;]*Caller\(\);.*;main)"));
  EXPECT_THAT(
      Exported(ExportStacks, trace),
      ContainsRegex(R"(main;.*Caller\(\);[^;]*Callee\(\);leaf [0-9]+)"));
}

TEST_F(ExportTest, TheHandlerWritesAFileForEachWindow) {
  const fs::path folder = EmptyFolder() / "new" / "logs";
  ASSERT_OK_AND_ASSIGN(
      Session session,
      Session::Start({.schedule = Schedule{.active = 1},
                      .on_trace_ready = TensorBoardTraceHandler(folder)}));
  for (int step = 0; step < 3; ++step) ASSERT_OK(session.Step());
  ASSERT_OK(session.Stop());
  EXPECT_EQ(FilesIn(folder).size(), 3U);
  for (const std::string& name : FilesIn(folder)) {
    EXPECT_THAT(
        name, ContainsRegex(absl::StrCat(".+_", getpid(),
                                         R"(\.[0-9]{19}\.pt\.trace\.json$)")));
    EXPECT_TRUE(json::accept(Read(folder / name)));
  }
}

TEST(WriteTest, ABadPlaceIsAnError) {
  const fs::path folder = EmptyFolder();
  ASSERT_OK(TensorBoardTraceHandler(folder, "w")(Sample()));
  const fs::path file = folder / "w.1700000000000000000.pt.trace.json";
  EXPECT_TRUE(Fails(TensorBoardTraceHandler(file)(Sample()), file.string()));
  EXPECT_TRUE(Fails(TensorBoardTraceHandler("")(Sample()), "folder \"\""));
  EXPECT_TRUE(Fails(TensorBoardTraceHandler(folder, "a/b")(Sample()), "a/b"));
  EXPECT_TRUE(Fails(ExportChromeTrace(Sample(), folder / "no/t"), "no/t"));
  EXPECT_TRUE(Fails(ExportStacks(Sample(), folder), folder.string()));
  EXPECT_EQ(FilesIn(folder), std::vector{file.filename().string()});
}

TEST(WriteTest, AWriteThatFailsHalfwayLeavesNothing) {
  const fs::path folder = EmptyFolder();
  std::ofstream(folder / "old") << "old";
  Trace trace = Sample();
  trace.names[1] = std::string(1 << 20, 'x');

  rlimit limit{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &limit), 0);
  const rlimit small{.rlim_cur = 100'000, .rlim_max = limit.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  const absl::Status chrome = ExportChromeTrace(trace, folder / "old");
  const absl::Status stacks = ExportStacks(trace, folder / "new");
  setrlimit(RLIMIT_FSIZE, &limit);
  std::signal(SIGXFSZ, handler);

  EXPECT_TRUE(Fails(chrome, "cannot write", "old"));
  EXPECT_TRUE(Fails(stacks, "cannot write", "new"));
  EXPECT_EQ(FilesIn(folder), std::vector<std::string>{"old"});
  EXPECT_EQ(Read(folder / "old"), "old");
}

}  // namespace
}  // namespace strider::profiler
