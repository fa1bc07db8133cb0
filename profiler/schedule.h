// Which steps a session records, as in torch.profiler.schedule.

#ifndef STRIDER_PROFILER_SCHEDULE_H_
#define STRIDER_PROFILER_SCHEDULE_H_

#include <cstdint>

#include "absl/status/status.h"

namespace strider::profiler {

// After `skip_first` steps come cycles of `wait`, `warmup` and `active` steps.
// {.skip_first = 2, .wait = 1, .warmup = 2, .active = 2, .repeat = 2} keeps
// steps 5 and 6 in one trace, and 10 and 11 in another.
struct Schedule {
  enum class Action {
    kNone,
    kWarmup,  // Recorded and discarded.
    kRecord,
    kRecordAndSave,  // The last step of an active window.
  };

  // An error unless `active` is positive and nothing is negative.
  absl::Status Validate() const;

  // Steps count from 0. Requires a valid schedule.
  Action ActionAt(int64_t step) const;

  int skip_first = 0;
  int wait = 0;
  int warmup = 0;
  int active = 1;
  int repeat = 0;  // The number of cycles; 0 means for ever.
};

}  // namespace strider::profiler

#endif  // STRIDER_PROFILER_SCHEDULE_H_
