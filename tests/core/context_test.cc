#include "strider/core/context.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <latch>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "strider/core/cgroup.h"
#include "strider/core/cpu.h"
#include "strider/core/cpu_name.h"
#include "strider/core/hooks.h"
#include "strider/core/memory.h"
#include "strider/core/thread_pool.h"
#include "strider/tests/support/status_matchers.h"

namespace strider {
namespace {

using test::Fails;

void Nothing(int64_t /*index*/, std::byte* /*scratch*/) {}

// The counts are plain ints, so that ThreadSanitizer checks the ordering.
void ExpectEachTaskOnce(Context& context, int64_t tasks) {
  std::vector<int> calls(tasks);
  EXPECT_OK(context.ParallelFor({.name = "count", .tasks = tasks},
                                [&](int64_t i, std::byte*) { ++calls.at(i); }));
  EXPECT_EQ(calls, std::vector<int>(tasks, 1));
}

// Runs one task on each of the context's threads, all at the same time.
void OnEveryThread(Context& context, int64_t scratch_bytes,
                   Context::Task task) {
  std::latch all_started(context.threads());
  EXPECT_OK(context.ParallelFor({.name = "every",
                                 .tasks = context.threads(),
                                 .scratch_bytes = scratch_bytes},
                                [&](int64_t index, std::byte* scratch) {
                                  all_started.arrive_and_wait();
                                  task(index, scratch);
                                }));
}

// Starts a thread for each worker from `first` on, and drops the others.
class LentWorkers : public Workers {
 public:
  LentWorkers(int size, int first) : size_(size), first_(first) {}
  int size() const override { return size_; }
  void Run(int count, absl::FunctionRef<void(int)> share) override {
    counts_.push_back(count);
    std::vector<std::thread> threads;
    for (int i = first_; i < count; ++i) threads.emplace_back(share, i);
    for (std::thread& thread : threads) thread.join();
  }
  const std::vector<int>& counts() const { return counts_; }

 private:
  int size_;
  int first_;
  std::vector<int> counts_;
};

TEST(ContextTest, RunsEachTaskOnceInJobAfterJob) {
  for (const int threads : {1, 2, 3, 8}) {
    ASSERT_OK_AND_ASSIGN(Context context,
                         Context::Create({.threads = threads}));
    EXPECT_EQ(context.threads(), threads);
    for (int tasks = 0; tasks < 100; ++tasks)
      ExpectEachTaskOnce(context, tasks);
    ExpectEachTaskOnce(context, 100'003);
  }
}

TEST(ContextTest, WakesEveryThreadAfterTheyHaveGoneToSleep) {
  ASSERT_OK_AND_ASSIGN(Context context, Context::Create({.threads = 4}));
  for (int round = 0; round < 5; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(round));
    std::vector<std::thread::id> ids(4);
    OnEveryThread(context, 0, [&](int64_t i, std::byte*) {
      ids[i] = std::this_thread::get_id();
      // Makes the caller, which has task 0, sleep as well.
      std::this_thread::sleep_for(std::chrono::milliseconds(i));
    });
    const std::set<std::thread::id> distinct(ids.begin(), ids.end());
    EXPECT_EQ(distinct.size(), 4U);
    EXPECT_TRUE(distinct.contains(std::this_thread::get_id()));
  }
}

TEST(ContextTest, RejectsBadThreadCounts) {
  EXPECT_TRUE(Fails(Context::Create({.threads = -1}), "threads is -1"));
  EXPECT_TRUE(Fails(Context::Create({.threads = 1025}), "1025", "1024"));
  LentWorkers two(2, 0);
  EXPECT_TRUE(Fails(Context::Create({.threads = 2, .workers = &two}), "be 0"));
  LentWorkers none(0, 0);
  EXPECT_TRUE(Fails(Context::Create({.workers = &none}), "threads is 0"));
}

TEST(ContextTest, DefaultsToTheCpusThatTheProcessMayUse) {
  EXPECT_EQ(Context::Create()->threads(), UsableCpus());
  // The mask belongs to the thread, so the other tests keep theirs.
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(Context::Create()->threads(), 1);
  }).join();
}

TEST(ContextTest, GivesEachThreadAlignedScratchAndKeepsIt) {
  {
    ASSERT_OK_AND_ASSIGN(Context context, Context::Create({.threads = 3}));
    std::vector<std::byte*> first(3);
    OnEveryThread(context, 1000, [&](int64_t i, std::byte* scratch) {
      EXPECT_EQ(reinterpret_cast<uintptr_t>(scratch) % 64, 0U);
      std::memset(scratch, 1, 1000);
      first[i] = scratch;
    });
    const std::set<std::byte*> distinct(first.begin(), first.end());
    EXPECT_EQ(distinct.size(), 3U);
    OnEveryThread(context, 10, [&](int64_t, std::byte* scratch) {
      EXPECT_TRUE(distinct.contains(scratch));
      for (int i = 0; i < 8; ++i) EXPECT_EQ(scratch[i], std::byte{0});
    });
    EXPECT_EQ(context.scratch_bytes(), 1000);
    EXPECT_EQ(AllocatedBytes(), 3000);
    OnEveryThread(context, 5000, Nothing);
    EXPECT_EQ(AllocatedBytes(), 15000);
  }
  EXPECT_EQ(AllocatedBytes(), 0);
}

TEST(ContextTest, RunsNothingWithoutItsScratchAndRecovers) {
  ASSERT_OK_AND_ASSIGN(Context context, Context::Create({.threads = 2}));
  OnEveryThread(context, 64, Nothing);
  EXPECT_TRUE(
      Fails(context.ParallelFor(
                {.name = "huge", .tasks = 2, .scratch_bytes = int64_t{1} << 50},
                [](int64_t, std::byte*) { ADD_FAILURE(); }),
            "out of memory"));
  OnEveryThread(context, 64, [](int64_t, std::byte* scratch) {
    EXPECT_NE(scratch, nullptr);
  });
}

TEST(ContextTest, RunsOnLentWorkersEvenIfTheyDropAllButOne) {
  for (const int first : {0, 2}) {
    LentWorkers workers(3, first);
    ASSERT_OK_AND_ASSIGN(Context context,
                         Context::Create({.workers = &workers}));
    EXPECT_EQ(context.threads(), 3);
    ExpectEachTaskOnce(context, 1000);
    ExpectEachTaskOnce(context, 1);
    EXPECT_EQ(workers.counts(), std::vector<int>{3});
  }
}

TEST(ContextTest, ThreadsThatShareOneTakeTurns) {
  ASSERT_OK_AND_ASSIGN(Context context, Context::Create({.threads = 2}));
  const auto use = [&] {
    for (int job = 0; job < 100; ++job) ExpectEachTaskOnce(context, 37);
  };
  std::thread second(use);
  std::thread third(use);
  use();
  second.join();
  third.join();
}

TEST(ContextTest, ACallerThatFindsThePoolTakenWorksAlone) {
  const auto pool = ThreadPool::Create(2).value();
  Context first = Context::Create({.workers = pool.get()}).value();
  Context second = Context::Create({.workers = pool.get()}).value();
  std::atomic<int> done = 0;
  ASSERT_OK(first.ParallelFor({"outer", 2}, [&](int64_t index, std::byte*) {
    if (index != 0) return;
    const std::thread::id caller = std::this_thread::get_id();
    EXPECT_OK(second.ParallelFor({"inner", 8}, [&](int64_t, std::byte*) {
      done += std::this_thread::get_id() == caller ? 1 : 0;
    }));
  }));
  EXPECT_EQ(done, 8);
}

TEST(ContextTest, AForkedChildRunsJobsAndExits) {
  std::optional<Context> context = Context::Create({.threads = 3}).value();
  ASSERT_OK(context->ParallelFor({"before", 9}, Nothing));
  std::this_thread::sleep_for(std::chrono::milliseconds(5));  // They sleep too.
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    int done = 0;
    const absl::Status status = context->ParallelFor(
        {"child", 9}, [&](int64_t, std::byte*) { ++done; });
    context.reset();
    _exit(status.ok() && done == 9 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_OK(context->ParallelFor({"after", 9}, Nothing));
}

TEST(ContextTest, WorkersComputeInTheCallersFloatMode) {
  Context context = Context::Create({.threads = 2}).value();
  const auto on_both_threads = [&](float a, float b) {
    std::latch both(2);
    std::vector<float> products(2);
    EXPECT_OK(context.ParallelFor({"multiply", 2}, [&](int64_t i, std::byte*) {
      both.arrive_and_wait();
      const volatile float factor = a;
      products[i] = factor * b;
    }));
    return products;
  };
  const std::vector<float> nearest = on_both_threads(0.1F, 3);
  std::fesetround(FE_DOWNWARD);
  const std::vector<float> down = on_both_threads(0.1F, 3);
  std::fesetround(FE_TONEAREST);
  EXPECT_THAT(down, testing::Each(testing::Lt(nearest[0])));
  EXPECT_EQ(on_both_threads(0.1F, 3), nearest);
#ifdef __x86_64__
  const unsigned mode = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(mode | 0x8000);  // Flush to zero.
  const std::vector<float> flushed = on_both_threads(1e-30F, 1e-10F);
  __builtin_ia32_ldmxcsr(mode);
  EXPECT_THAT(flushed, testing::Each(0));
  EXPECT_THAT(on_both_threads(1e-30F, 1e-10F), testing::Each(testing::Gt(0)));
#endif
}

TEST(ContextTest, RefusesAJobFromItsOwnTask) {
  ASSERT_OK_AND_ASSIGN(Context context, Context::Create({.threads = 2}));
  OnEveryThread(context, 0, [&](int64_t, std::byte*) {
    EXPECT_TRUE(Fails(context.ParallelFor({.name = "in", .tasks = 1}, Nothing),
                      "job in", "same context"));
  });
  ExpectEachTaskOnce(context, 10);
}

TEST(ContextTest, NestsAnotherContextButRefusesToBeReenteredThroughIt) {
  ASSERT_OK_AND_ASSIGN(Context outer, Context::Create({.threads = 2}));
  ASSERT_OK_AND_ASSIGN(Context inner, Context::Create({.threads = 2}));
  std::atomic<int> refusals = 0;
  OnEveryThread(outer, 0, [&](int64_t, std::byte*) {
    OnEveryThread(inner, 0, [&](int64_t, std::byte*) {
      refusals += absl::IsFailedPrecondition(
          outer.ParallelFor({.name = "again", .tasks = 1}, Nothing));
    });
  });
  EXPECT_EQ(refusals, 4);
}

TEST(ContextTest, KeepsWorkingWhenMoved) {
  ASSERT_OK_AND_ASSIGN(Context first, Context::Create({.threads = 3}));
  ASSERT_OK_AND_ASSIGN(Context second, Context::Create({.threads = 2}));
  second = std::move(first);
  EXPECT_EQ(second.threads(), 3);
  ExpectEachTaskOnce(second, 50);
}

TEST(ContextTest, HookWrapsEachThreadsShare) {
  static thread_local const char* hooked_job = nullptr;
  ASSERT_OK_AND_ASSIGN(Context context, Context::Create({.threads = 2}));
  SetTaskHook([](const char* name, absl::FunctionRef<void()> share) {
    hooked_job = name;
    share();
    hooked_job = nullptr;
  });
  std::vector<const char*> seen(2);
  OnEveryThread(context, 0,
                [&](int64_t i, std::byte*) { seen[i] = hooked_job; });
  SetTaskHook(nullptr);
  EXPECT_STREQ(seen[0], "every");
  EXPECT_STREQ(seen[1], "every");
}

// The limits on a machine that has only these files.
CgroupLimits LimitsWith(const std::map<std::string, std::string>& files) {
  const std::string root = testing::TempDir() + "cgroup_root";
  std::filesystem::remove_all(root);
  for (const auto& [name, text] : files) {
    const std::filesystem::path path = root + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }
  return ReadCgroupLimits(root);
}

TEST(CgroupTest, TakesTheTightestLimitsOfTheOwnGroupAndThoseAbove) {
  const CgroupLimits limits =
      LimitsWith({{"/proc/self/cgroup", "1:name=systemd:/other\n0::/pod/job"},
                  {"/sys/fs/cgroup/cpu.max", "800000 100000"},
                  {"/sys/fs/cgroup/memory.max", "9000"},
                  {"/sys/fs/cgroup/pod/cpu.max", "250000 100000"},
                  {"/sys/fs/cgroup/pod/memory.max", "max"},
                  {"/sys/fs/cgroup/pod/job/cpu.max", "max 100000"},
                  {"/sys/fs/cgroup/pod/job/memory.max", "5000"},
                  {"/sys/fs/cgroup/other/cpu.max", "100000 100000"},
                  {"/sys/fs/cgroup/other/memory.max", "1000"}});
  EXPECT_EQ(limits.cpus, 3);
  EXPECT_EQ(limits.memory_bytes, 5000);
}

TEST(CgroupTest, ReadsVersion1) {
  const CgroupLimits limits = LimitsWith(
      {{"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000"},
       {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"},
       {"/sys/fs/cgroup/memory/memory.limit_in_bytes", "8589934592"}});
  EXPECT_EQ(limits.cpus, 1);
  EXPECT_EQ(limits.memory_bytes, int64_t{8} << 30);
}

TEST(CgroupTest, FindsTheOwnGroupOfEachControllerOfVersion1) {
  const CgroupLimits limits = LimitsWith(
      {{"/proc/self/cgroup",
        "5:cpuset:/other\n4:cpu,cpuacct:/a/b\n3:memory:/m:n/job\n0::/"},
       {"/sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "150000"},
       {"/sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "100000"},
       {"/sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "1000"},
       {"/sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000"},
       {"/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712"},
       {"/sys/fs/cgroup/memory/a/memory.limit_in_bytes", "1"},
       {"/sys/fs/cgroup/memory/m:n/job/memory.limit_in_bytes", "4096"}});
  EXPECT_EQ(limits.cpus, 2);
  EXPECT_EQ(limits.memory_bytes, 4096);
}

TEST(CgroupTest, FollowsTheMountsOfAContainer) {
  const CgroupLimits limits = LimitsWith(
      {{"/proc/self/cgroup", "3:memory:/docker/id/job\n0::/service"},
       {"/proc/self/mountinfo",
        "30 25 0:26 / /unified rw shared:4 - cgroup2 cgroup2 rw\n"
        "31 25 0:27 /docker/id /groups/mem ro - cgroup cgroup rw,memory"},
       {"/unified/service/cpu.max", "300000 100000"},
       {"/groups/mem/memory.limit_in_bytes", "9000"},
       {"/groups/mem/docker/memory.limit_in_bytes", "1"},
       {"/groups/mem/job/memory.limit_in_bytes", "7000"}});
  EXPECT_EQ(limits.cpus, 3);
  EXPECT_EQ(limits.memory_bytes, 7000);
}

TEST(CpuNameTest, NamesX86AndArmProcessors) {
  const auto name = [](const std::string& text) {
    std::istringstream cpuinfo(text);
    return CpuNameIn(cpuinfo);
  };
  const auto core = [](const std::string& maker, const std::string& part) {
    return "CPU implementer\t: " + maker + "\nCPU part\t: " + part + "\n\n";
  };
  EXPECT_EQ(name("model\t: 1\nmodel name\t: AMD EPYC: 7763 \n"),
            "AMD EPYC: 7763");
  EXPECT_EQ(name(core("0x41", "0xd0c") + core("0x41", "0xd0c")),
            "Arm Neoverse-N1");
  EXPECT_EQ(name("model name\t: ARMv8 Processor rev 0 (v8l)\n" +
                 core("0x41", "0xd05") + core("0x41", "0xd0b")),
            "Arm Cortex-A55 + Arm Cortex-A76");
  EXPECT_EQ(name(core("0x61", "0xd0c")), "Apple part 0xd0c");
  EXPECT_EQ(name(core("0x99", "0x001")), "maker 0x99 part 0x001");
  EXPECT_EQ(name(""), "unknown processor");
}

TEST(CgroupTest, WhatIsAbsentOrUnlimitedLimitsNothing) {
  for (const CgroupLimits& limits :
       {LimitsWith({}),
        LimitsWith({{"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1"},
                    {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"},
                    {"/sys/fs/cgroup/memory.max", "max"}})}) {
    EXPECT_EQ(limits.cpus, CgroupLimits::kNone);
    EXPECT_EQ(limits.memory_bytes, CgroupLimits::kNone);
  }
}

}  // namespace
}  // namespace strider
