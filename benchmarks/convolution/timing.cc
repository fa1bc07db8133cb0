#include "strider/benchmarks/convolution/timing.h"

#include <algorithm>

#include "strider/benchmarks/convolution/peak_loops.h"
#include "strider/core/simd/dispatch.h"

namespace strider::bench {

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
