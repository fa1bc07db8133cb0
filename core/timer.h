// Times work by the clock of the device that does it. This class is the CPU's;
// BackendState::NewTimer() makes the right one for a context.

#ifndef STRIDER_CORE_TIMER_H_
#define STRIDER_CORE_TIMER_H_

#include <chrono>
#include <vector>

#include "absl/status/statusor.h"

namespace strider::internal {

// Start(), then Lap() after each piece of work, then LapMilliseconds().
class Timer {
 public:
  virtual ~Timer() = default;

  // Prepares for about `laps`, so that they cost as little as they can.
  virtual absl::Status Start(size_t laps) {
    laps_.clear();
    laps_.reserve(laps);
    last_ = Clock::now();
    return absl::OkStatus();
  }

  // A lap ends, and the next begins, when the work queued so far is done.
  virtual absl::Status Lap() {
    const Clock::time_point now = Clock::now();
    laps_.push_back(
        std::chrono::duration<double, std::milli>(now - last_).count());
    last_ = now;
    return absl::OkStatus();
  }

  // Waits for the last lap to end.
  virtual absl::StatusOr<std::vector<double>> LapMilliseconds() {
    return laps_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point last_;
  std::vector<double> laps_;
};

}  // namespace strider::internal

#endif  // STRIDER_CORE_TIMER_H_
