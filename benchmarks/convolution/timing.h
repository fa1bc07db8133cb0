// Measuring time on a machine that has other things to do.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_TIMING_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_TIMING_H_

#include <chrono>
#include <vector>

namespace strider::bench {

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

struct Summary {
  double median = 0;
  double spread = 0;  // Half the interquartile range, over the median.
};

// `samples` must not be empty.
Summary Summarize(std::vector<double> samples);

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_TIMING_H_
