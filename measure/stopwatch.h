#ifndef STRIDER_MEASURE_STOPWATCH_H_
#define STRIDER_MEASURE_STOPWATCH_H_

#include <chrono>

namespace strider {

// The time since it was made.
class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace strider

#endif  // STRIDER_MEASURE_STOPWATCH_H_
