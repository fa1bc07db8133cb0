#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "strider/core/context.h"
#include "strider/core/hooks.h"
#include "strider/tests/profiler/recording.h"

namespace strider::profiler {
namespace {

using std::chrono::microseconds;
using Names = std::vector<std::string>;
using ScopeTest = RecordingTest;

// Opens a random tree of scopes, whose names die before the session does.
void Grow(const std::string& outer, int depth, std::mt19937& random,
          Names& paths) {
  for (auto count = 1 + random() % 3; depth > 0 && count > 0; --count) {
    const std::string name(random() % 70, static_cast<char>('a' + depth));
    const Scope scope(name);
    paths.push_back(outer + name);
    Grow(outer + name + "/", depth - 1, random, paths);
  }
}

TEST_F(ScopeTest, RandomTreesComeBackWithSelfTimesThatSumToTheTotal) {
  std::mt19937 random(1);
  Names expected;
  const Trace trace = Record({}, [&] { Grow("", 12, random, expected); });
  ASSERT_GT(expected.size(), 1000U);
  EXPECT_TRUE(Paths(trace) == expected);
  ExpectConsistent(trace);

  int64_t outermost_ns = 0;
  for (const Span& span : trace.spans) {
    if (span.parent == kNone) outermost_ns += span.duration_ns();
  }
  const Summary summary = KeyAverages(trace);
  int64_t self_ns = 0;
  for (const SummaryRow& row : summary.rows) self_ns += row.self_ns;
  EXPECT_EQ(self_ns, outermost_ns);
  EXPECT_EQ(summary.self_ns, outermost_ns);
}

TEST_F(ScopeTest, TimesAgreeWithTheSystemsClock) {
  std::chrono::nanoseconds around{};
  const Trace trace = Record({}, [&] {
    Spin(microseconds(3000));
    const auto start = std::chrono::steady_clock::now();
    {
      const Scope scope("spin");
      Spin(microseconds(5000));
    }
    around = std::chrono::steady_clock::now() - start;
  });
  constexpr int64_t kSlack = 50'000;
  EXPECT_GE(trace.spans.at(0).begin_ns, 3'000'000 - kSlack);
  EXPECT_GE(trace.spans[0].duration_ns(), 5'000'000 - kSlack);
  EXPECT_LE(trace.spans[0].duration_ns(), around.count() + kSlack);
}

TEST_F(ScopeTest, ScopesThatEndOutOfOrderStillNest) {
  const Trace trace = Record({}, [] {
    std::optional<Scope> first(std::in_place, "first");
    const Scope second("second");
    first.reset();
    Mark("third");
  });
  EXPECT_EQ(Paths(trace),
            (Names{"first", "first/second", "second+", "second+/third"}));
  ExpectConsistent(trace);
}

TEST_F(ScopeTest, AThreadThatHasEndedKeepsItsEvents) {
  const Trace trace = Record({}, [] {
    Mark("main");
    std::thread([] {
      for (int i = 0; i < 3; ++i) Mark("gone");
    }).join();
  });
  EXPECT_EQ(Paths(trace), (Names{"main", "gone", "gone", "gone"}));
  ASSERT_EQ(trace.threads.size(), 2U);
  EXPECT_NE(trace.threads[0].id, trace.threads[1].id);
}

TEST_F(ScopeTest, AThreadLocalsDestructorMayRecord) {
  struct Last {
    ~Last() { Mark("last"); }
  };
  const Trace trace = Record({}, [] {
    std::thread([] {
      thread_local const Last last;
      Mark("first");
    }).join();
  });
  EXPECT_EQ(Paths(trace), (Names{"first", "last"}));
}

TEST_F(ScopeTest, AScopeEndedOnAnotherThreadIsUnfinished) {
  const Trace trace = Record({}, [] {
    std::optional<Scope> scope;
    std::thread([&] { scope.emplace("moved"); }).join();
    scope->AddArg("ignored", 1);
  });
  ASSERT_EQ(Paths(trace), Names{"moved"});
  EXPECT_TRUE(trace.spans[0].unfinished);
  EXPECT_TRUE(trace.details.empty());
}

TEST_F(ScopeTest, WhatDoesNotFitIsCountedOnEveryThread) {
  constexpr int64_t kBytes = 20'000;
  const auto fill = [] {
    const Scope outer("outer");
    for (int i = 1; i < 5000; ++i) Mark("inner");
  };
  const Trace trace = Record({.max_buffer_bytes = kBytes}, [&] {
    std::thread other(fill);
    fill();
    other.join();
  });
  const auto kept = static_cast<int64_t>(trace.spans.size());
  EXPECT_EQ(kept + trace.dropped_events, 10'000);
  EXPECT_GT(kept, kBytes / 50);
  EXPECT_LT(kept, kBytes / 32);
  for (const Span& span : trace.spans) ASSERT_FALSE(span.unfinished);
  ExpectConsistent(trace);
  EXPECT_NE(KeyAverages(trace).Table()->find(
                "Dropped events: " + std::to_string(trace.dropped_events)),
            std::string::npos);

  const Trace next = Record({.max_buffer_bytes = kBytes}, [] { Mark("new"); });
  EXPECT_EQ(Paths(next), Names{"new"});
  EXPECT_EQ(next.dropped_events, 0);
}

TEST_F(ScopeTest, LongNamesAreKeptOrCounted) {
  const std::string long_name(3 << 20, 'x');
  const Trace trace = Record({}, [&] {
    Mark(long_name);
    Mark(std::string(size_t{1} << 24, 'y'));
    Mark("short");
  });
  EXPECT_TRUE(Paths(trace) == (Names{long_name, "short"}));
  EXPECT_EQ(trace.dropped_events, 1);
}

TEST_F(ScopeTest, WorkersSharesLeaveTheOperatorItsSelfTime) {
  ASSERT_OK_AND_ASSIGN(Context context, Context::Create({.threads = 3}));
  const Trace trace = Record({}, [&] {
    const Scope scope("conv", Category::kOperator);
    std::atomic<int> arrived = 0;
    EXPECT_OK(context.ParallelFor({.name = "tiles", .tasks = 3},
                                  [&](int64_t, std::byte*) {
                                    // Holds each task to a thread of its own.
                                    ++arrived;
                                    while (arrived < 3)
                                      std::this_thread::yield();
                                    Mark("pack");
                                  }));
  });
  EXPECT_EQ(GetTaskHook(), nullptr);
  ASSERT_EQ(Paths(trace),
            (Names{"conv", "conv/tiles", "conv/tiles/pack", "tiles",
                   "tiles/pack", "tiles", "tiles/pack"}));
  EXPECT_EQ(trace.threads.at(2).name, "strider-worker");

  const Summary summary = KeyAverages(trace);
  const SummaryRow conv = RowNamed(summary, "conv");
  const SummaryRow tiles = RowNamed(summary, "tiles");
  EXPECT_EQ(conv.self_ns, conv.total_ns - trace.spans[2].duration_ns());
  EXPECT_EQ(tiles.category, Category::kWorkerShare);
  EXPECT_EQ(tiles.calls, 3);
  EXPECT_EQ(tiles.self_ns, 0);
  EXPECT_EQ(summary.self_ns, conv.self_ns + RowNamed(summary, "pack").total_ns);
}

TEST_F(ScopeTest, SessionsStartAndStopWhileOtherThreadsRecord) {
  std::atomic<bool> done = false;
  std::atomic<int> rounds = 0;
  const auto work = [&] {
    Scope outer("outer", Category::kOperator);
    outer.AddInput({1, 2}, "float32");
    ReportAllocation(&outer, 8);
    for (int i = 0; i < 20; ++i) Mark("inner");
    ReportAllocation(&outer, -8);
    outer.AddArg("key", "value");
    ++rounds;
  };
  std::thread steady([&] {
    while (!done) work();
  });
  std::thread brief([&] {
    while (!done) std::thread(work).join();
  });

  size_t spans = 0;
  const auto check = [&](const Trace& trace) {
    ExpectConsistent(trace);
    for (const Span& span : trace.spans) {
      const std::string& name = trace.names[span.name];
      if (span.is_step) continue;
      ++spans;
      EXPECT_TRUE(name == "inner" || (name == "outer" && span.parent == kNone));
    }
    return absl::OkStatus();
  };
  for (int i = 0; i < 40; ++i) {
    absl::StatusOr<Session> session =
        Session::Start({.schedule = Schedule{.warmup = i % 2, .active = 2},
                        .on_trace_ready = check,
                        .record_shapes = true,
                        .profile_memory = i % 3 != 0,
                        .with_stack = i % 5 == 0,
                        .max_buffer_bytes = 1024 << (i % 7)});
    for (int step = 0; step < 4; ++step) {
      for (const int before = rounds; rounds < before + 3;) {
        std::this_thread::sleep_for(microseconds(20));
      }
      EXPECT_OK(session->Step());
    }
  }
  done = true;
  steady.join();
  brief.join();
  EXPECT_GT(spans, 100U);
}

}  // namespace
}  // namespace strider::profiler
