#include "strider/measure/run_queue.h"

#include <sched.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "gtest/gtest.h"

namespace strider {
namespace {

TEST(QueuedSecondsTest, GrowsWhileThreadsShareACore) {
  if (!std::filesystem::exists("/proc/self/schedstat"))
    GTEST_SKIP() << "The kernel does not say.";
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
  const double before = QueuedSeconds();
  std::atomic<bool> done = false;
  std::thread rival([&] {
    while (!done) {
    }
  });
  // Each poll takes the core from the rival, so this is no test of speed.
  double queued = 0;
  for (int polls = 0; polls < 1'000'000 && queued < 0.02; ++polls)
    queued = QueuedSeconds() - before;
  done = true;
  rival.join();
  EXPECT_GE(queued, 0.02);
}

}  // namespace
}  // namespace strider
