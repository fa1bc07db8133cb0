#include "strider/profiler/schedule.h"

#include <tuple>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::profiler {

absl::Status Schedule::Validate() const {
  for (const auto& [name, value, least] :
       {std::tuple("skip_first", skip_first, 0), std::tuple("wait", wait, 0),
        std::tuple("warmup", warmup, 0), std::tuple("active", active, 1),
        std::tuple("repeat", repeat, 0)}) {
    STRIDER_RETURN_IF_ERROR(CheckAtLeast(name, value, least));
  }
  return absl::OkStatus();
}

Schedule::Action Schedule::ActionAt(int64_t step) const {
  if (step < skip_first) return Action::kNone;
  step -= skip_first;
  const int64_t cycle = int64_t{wait} + warmup + active;
  if (repeat > 0 && step / cycle >= repeat) return Action::kNone;
  step %= cycle;
  if (step < wait) return Action::kNone;
  if (step - wait < warmup) return Action::kWarmup;
  return step < cycle - 1 ? Action::kRecord : Action::kRecordAndSave;
}

}  // namespace strider::profiler
