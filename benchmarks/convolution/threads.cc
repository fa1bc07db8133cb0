#include "strider/benchmarks/convolution/threads.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "strider/measure/stopwatch.h"

namespace strider::bench {
namespace {

// All but the caller, oldest first; none where the system does not say.
std::vector<pid_t> OtherThreads() {
  std::vector<pid_t> ids;
  std::error_code error;
  for (const auto& task :
       std::filesystem::directory_iterator("/proc/self/task", error)) {
    pid_t id = 0;
    if (absl::SimpleAtoi(task.path().filename().string(), &id) &&
        id != gettid()) {
      ids.push_back(id);
    }
  }
  return ids;
}

bool IsRunning(pid_t thread) {
  std::ifstream stat(absl::StrCat("/proc/self/task/", thread, "/stat"));
  std::string line;  // "id (name) state ..."
  std::getline(stat, line);
  return line.find(") R ") != std::string::npos;
}

// Splits `cpus` into runs of about the same length.
std::vector<cpu_set_t> Split(const cpu_set_t& cpus, int count) {
  std::vector<cpu_set_t> shares(count);
  const int total = CPU_COUNT(&cpus);
  for (int cpu = 0, seen = 0; seen < total; ++cpu) {
    if (!CPU_ISSET(cpu, &cpus)) continue;
    CPU_SET(cpu, &shares[seen * count / total]);
    ++seen;
  }
  return shares;
}

// A refusal costs only steadiness. Thread 0 is the caller.
void Confine(pid_t thread, const cpu_set_t& cpus) {
  sched_setaffinity(thread, sizeof(cpus), &cpus);
}

}  // namespace

void AwaitSleepingThreads() {
  constexpr double kPatienceSeconds = 0.1;
  const Stopwatch waited;
  const std::vector<pid_t> others = OtherThreads();
  while (std::any_of(others.begin(), others.end(), IsRunning) &&
         waited.seconds() < kPatienceSeconds) {
    std::this_thread::yield();
  }
}

SeparateCpus::SeparateCpus(int threads) {
  separated_ = threads > 1 &&
               sched_getaffinity(0, sizeof(allowed_), &allowed_) == 0 &&
               CPU_COUNT(&allowed_) >= threads;
  if (!separated_) return;
  const std::vector<cpu_set_t> shares = Split(allowed_, threads);
  Confine(0, shares[0]);
  // A pool starts its workers one after another, so no two get the same share.
  int worker = 0;
  for (const pid_t thread : OtherThreads()) {
    Confine(thread, shares[1 + worker++ % (threads - 1)]);
  }
}

SeparateCpus::~SeparateCpus() {
  if (!separated_) return;
  Confine(0, allowed_);
  for (const pid_t thread : OtherThreads()) Confine(thread, allowed_);
}

}  // namespace strider::bench
