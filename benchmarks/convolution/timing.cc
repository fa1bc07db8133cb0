#include "strider/benchmarks/convolution/timing.h"

#include <algorithm>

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

}  // namespace strider::bench
