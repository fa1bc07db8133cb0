#include "strider/benchmarks/convolution/threads.h"

#include <pthread.h>

#include <future>
#include <thread>

#include "gtest/gtest.h"

namespace strider::bench {
namespace {

cpu_set_t CpusOf(pthread_t thread) {
  cpu_set_t cpus = {};
  EXPECT_EQ(pthread_getaffinity_np(thread, sizeof(cpus), &cpus), 0);
  return cpus;
}

TEST(SeparateCpus, SplitsTheCpusAndGivesThemBack) {
  const cpu_set_t allowed = CpusOf(pthread_self());
  if (CPU_COUNT(&allowed) < 2) GTEST_SKIP() << "needs two CPUs";
  std::promise<void> done;
  std::thread worker([finished = done.get_future()] { finished.wait(); });
  {
    const SeparateCpus separate(2);
    const cpu_set_t ours = CpusOf(pthread_self());
    const cpu_set_t theirs = CpusOf(worker.native_handle());
    cpu_set_t exactly_one;
    CPU_XOR(&exactly_one, &ours, &theirs);
    EXPECT_TRUE(CPU_EQUAL(&exactly_one, &allowed));
  }
  const SeparateCpus too_many(CPU_COUNT(&allowed) + 1);
  for (const pthread_t thread : {pthread_self(), worker.native_handle()}) {
    const cpu_set_t cpus = CpusOf(thread);
    EXPECT_TRUE(CPU_EQUAL(&cpus, &allowed));
  }
  done.set_value();
  worker.join();
}

}  // namespace
}  // namespace strider::bench
