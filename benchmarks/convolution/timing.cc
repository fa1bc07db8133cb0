#include "strider/benchmarks/convolution/timing.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "strider/benchmarks/convolution/peak_loops.h"
#include "strider/core/simd/dispatch.h"

namespace strider::bench {
namespace {

// The caller included; 0 where the system does not say.
int RunningThreads() {
  int running = 0;
  std::error_code error;
  for (const auto& task :
       std::filesystem::directory_iterator("/proc/self/task", error)) {
    std::string line;  // "id (name) state ..."
    std::getline(std::ifstream(task.path() / "stat"), line);
    if (line.find(") R ") != std::string::npos) ++running;
  }
  return running;
}

}  // namespace

Summary Summarize(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  const auto quartile = [&](size_t which) {
    const size_t at = which * (samples.size() - 1);  // In quarters of a sample.
    const double low = samples[at / 4];
    const double high = samples[(at + 3) / 4];
    return low + (high - low) * static_cast<double>(at % 4) / 4;
  };
  return {quartile(2), (quartile(3) - quartile(1)) / 2 / quartile(2)};
}

void AwaitSleepingThreads() {
  constexpr double kPatienceSeconds = 0.1;
  const Stopwatch waited;
  while (RunningThreads() > 1 && waited.seconds() < kPatienceSeconds) {
    std::this_thread::yield();
  }
}

double SamplePeak(Isa isa, bool int8) {
  constexpr int32_t kSteps = 100'000;  // About 200 microseconds.
  const auto& loops = DotProductKernelsFor<PeakLoops>(isa);
  const PeakLoop& loop = int8 ? loops.int8 : loops.float32;
  const auto operations =
      static_cast<double>(kSteps * loop.operations_per_step);
  double best = 0;
  for (const Stopwatch sampled; best == 0 || sampled.seconds() < 0.002;) {
    const Stopwatch stopwatch;
    loop.run(kSteps);
    best = std::max(best, operations / stopwatch.seconds());
  }
  return best;
}

}  // namespace strider::bench
