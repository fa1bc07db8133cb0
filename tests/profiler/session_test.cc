#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "strider/core/backend.h"
#include "strider/tests/profiler/recording.h"

namespace strider::profiler {
namespace {

using test::Fails;
using Names = std::vector<std::string>;
using SessionTest = RecordingTest;

TraceHandler KeepPaths(std::vector<Names>& windows) {
  return [&windows](const Trace& trace) {
    ExpectConsistent(trace);
    windows.push_back(Paths(trace));
    return absl::OkStatus();
  };
}

// What the handler sees of `steps` steps, each with a scope named after it.
std::vector<Names> Windows(const Schedule& schedule, int steps) {
  std::vector<Names> windows;
  absl::StatusOr<Session> session = Session::Start(
      {.schedule = schedule, .on_trace_ready = KeepPaths(windows)});
  for (int step = 0; step < steps; ++step) {
    EXPECT_EQ(session->step(), step);
    Mark(std::to_string(step));
    EXPECT_OK(session->Step());
  }
  EXPECT_OK(session->Stop());
  return windows;
}

TEST_F(SessionTest, KeepsTheActiveStepsOfEachCycle) {
  EXPECT_EQ(
      Windows(
          {.skip_first = 2, .wait = 1, .warmup = 2, .active = 2, .repeat = 2},
          20),
      (std::vector<Names>{{"ProfilerStep#5", "ProfilerStep#5/5",
                           "ProfilerStep#6", "ProfilerStep#6/6"},
                          {"ProfilerStep#10", "ProfilerStep#10/10",
                           "ProfilerStep#11", "ProfilerStep#11/11"}}));
  EXPECT_EQ(Windows({.wait = 1, .active = 1}, 20).size(), 10U);
}

TEST_F(SessionTest, AScopeJustBeforeAStepStaysInItsOwn) {
  Names expected;
  for (int step = 0; step < 2000; ++step) {
    const std::string name = "ProfilerStep#" + std::to_string(step);
    expected.insert(expected.end(), {name, name + "/" + std::to_string(step)});
  }
  EXPECT_TRUE(Windows({.active = 2000}, 2000) == std::vector<Names>{expected});
}

TEST_F(SessionTest, StoppingDeliversOnlyAnActiveWindowThatSawAScope) {
  EXPECT_EQ(Windows({.warmup = 3, .active = 2}, 2).size(), 0U);
  EXPECT_EQ(Windows({.warmup = 3, .active = 2}, 3).size(), 0U);
  EXPECT_EQ(Windows({.warmup = 3, .active = 2}, 4),
            (std::vector<Names>{
                {"ProfilerStep#3", "ProfilerStep#3/3", "ProfilerStep#4"}}));
}

TEST_F(SessionTest, SixStepsOfThreeFireTwiceAndLeaveATable) {
  std::vector<Names> windows;
  ASSERT_OK_AND_ASSIGN(Session session,
                       Session::Start({.schedule = Schedule{.active = 3},
                                       .on_trace_ready = KeepPaths(windows)}));
  for (int step = 0; step < 6; ++step) {
    Mark("work");
    ASSERT_OK(session.Step());
  }
  ASSERT_OK(session.Stop());
  EXPECT_EQ(windows.size(), 2U);
  EXPECT_EQ(RowNamed(session.KeyAverages(), "work").calls, 3);
  EXPECT_EQ(RowNamed(session.KeyAverages(), "ProfilerStep*").calls, 3);
  ASSERT_OK_AND_ASSIGN(const std::string table, session.KeyAverages().Table());
  EXPECT_NE(table.find("work"), std::string::npos);
}

TEST_F(SessionTest, WithoutAScheduleAllIsOneWindow) {
  std::vector<Names> windows;
  Mark("before");
  {
    ASSERT_OK_AND_ASSIGN(
        Session session,
        Session::Start({.on_trace_ready = KeepPaths(windows)}));
    Mark("a");
    ASSERT_OK(session.Step());
    Mark("b");
  }
  Mark("after");
  EXPECT_EQ(windows, (std::vector<Names>{{"a", "b"}}));
}

TEST_F(SessionTest, AScopeAroundStepIsSplitAndCountedOnce) {
  ASSERT_OK_AND_ASSIGN(
      Session session,
      Session::Start({.schedule = Schedule{.active = 3}, .with_flops = true}));
  {
    Scope loop("loop");
    loop.AddFlops(7);
    ASSERT_OK(session.Step());
    Mark("inner");
  }
  ASSERT_OK(session.Stop());
  EXPECT_EQ(Paths(session.trace()),
            (Names{"ProfilerStep#0", "ProfilerStep#0/loop", "ProfilerStep#1",
                   "ProfilerStep#1/loop+", "ProfilerStep#1/loop+/inner"}));
  ExpectConsistent(session.trace());
  EXPECT_EQ(RowNamed(session.KeyAverages(), "loop").calls, 1);
  EXPECT_EQ(RowNamed(session.KeyAverages(), "loop").flops, 7);
}

TEST_F(SessionTest, AScopeMayOutliveItsSession) {
  std::optional<Scope> scope;
  const Trace first = Record({}, [&] { scope.emplace("long"); });
  ASSERT_EQ(Paths(first), Names{"long"});
  EXPECT_TRUE(first.spans[0].unfinished);
  EXPECT_EQ(first.spans[0].end_ns, first.duration_ns);

  const Trace second = Record({}, [&] {
    const Scope other("other");
    scope->AddArg("late", 1);
    scope.reset();
    Mark("inner");
  });
  EXPECT_EQ(Paths(second), (Names{"other", "other/inner"}));
  EXPECT_TRUE(second.details.empty());
}

TEST_F(SessionTest, AnotherThreadMayStep) {
  ASSERT_OK_AND_ASSIGN(Session session,
                       Session::Start({.schedule = Schedule{.active = 2}}));
  std::thread([&] {
    for (int step = 0; step < 2; ++step) {
      Mark("work");
      EXPECT_OK(session.Step());
    }
  }).join();
  EXPECT_EQ(Paths(session.trace()),
            (Names{"ProfilerStep#0", "ProfilerStep#0/work", "ProfilerStep#1",
                   "ProfilerStep#1/work"}));
}

TEST_F(SessionTest, AHandlersErrorIsReturnedAndTheSessionGoesOn) {
  const auto fail = [](const Trace&) {
    EXPECT_FALSE(Scope("in the handler").recording());
    return absl::DataLossError("disk full");
  };
  ASSERT_OK_AND_ASSIGN(Session session,
                       Session::Start({.schedule = Schedule{.active = 1},
                                       .on_trace_ready = fail}));
  EXPECT_TRUE(Fails(session.Step(), "disk full"));
  Mark("next");
  EXPECT_TRUE(Fails(session.Stop(), "disk full"));
  EXPECT_EQ(Paths(session.trace()).back(), "ProfilerStep#1/next");
  EXPECT_OK(session.Stop());
  EXPECT_TRUE(Fails(session.Step(), "stopped"));
}

TEST_F(SessionTest, AHandlerCannotDriveItsSession) {
  absl::StatusOr<Session> session;
  session = Session::Start(
      {.schedule = Schedule{.active = 1}, .on_trace_ready = [&](const Trace&) {
         EXPECT_TRUE(Fails(session->Stop(), "handler"));
         return session->Step();
       }});
  EXPECT_TRUE(Fails(session->Step(), "handler"));
  EXPECT_EQ(session->step(), 1);
}

TEST_F(SessionTest, OnlyOneRunsAtATime) {
  ASSERT_OK_AND_ASSIGN(Session first, Session::Start());
  EXPECT_TRUE(Fails(Session::Start(), "another"));
  Mark("kept");
  ASSERT_OK(first.Stop());
  EXPECT_EQ(Paths(first.trace()), Names{"kept"});
  EXPECT_OK(Session::Start());
}

TEST_F(SessionTest, CudaActivityNeedsTheBackend) {
  if (LinkedBackendNamed("cuda").ok()) GTEST_SKIP() << "CUDA is linked";
  EXPECT_TRUE(
      Fails(Session::Start({.activities = {Activity::kCpu, Activity::kCuda}}),
            "CUDA", "only the CPU", "--config=cuda"));
}

TEST(SessionOptionsTest, BadOnesAreNamed) {
  const auto start = [](const Schedule& schedule) {
    return Session::Start({.schedule = schedule});
  };
  EXPECT_TRUE(Fails(start({.skip_first = -1}), "skip_first is -1"));
  EXPECT_TRUE(Fails(start({.wait = -2}), "wait is -2"));
  EXPECT_TRUE(Fails(start({.warmup = -3}), "warmup is -3"));
  EXPECT_TRUE(Fails(start({.active = 0}), "active is 0", "at least 1"));
  EXPECT_TRUE(Fails(start({.repeat = -4}), "repeat is -4"));
  EXPECT_TRUE(Fails(Session::Start({.activities = {}}), "activities"));
  EXPECT_TRUE(
      Fails(Session::Start({.max_buffer_bytes = 0}), "max_buffer_bytes is 0"));
}

TEST(ScheduleTest, TheLargestCountsDoNotOverflow) {
  constexpr int kMost = 2147483647;
  const Schedule schedule{kMost, kMost, kMost, kMost, kMost};
  EXPECT_EQ(schedule.ActionAt(int64_t{2} * kMost), Schedule::Action::kWarmup);
  EXPECT_EQ(schedule.ActionAt(int64_t{4} * kMost - 1),
            Schedule::Action::kRecordAndSave);
}

TEST(BuildFlagTest, DecidesWhetherASessionCanStart) {
  const absl::StatusOr<Session> session = Session::Start();
#ifdef STRIDER_NO_TRACING
  EXPECT_TRUE(Fails(session, "compiled out", "//profiler:tracing"));
  EXPECT_FALSE(Scope("scope").recording());
#else
  EXPECT_OK(session);
  EXPECT_TRUE(Scope("scope").recording());
#endif
}

}  // namespace
}  // namespace strider::profiler
