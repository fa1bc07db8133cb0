// A stretch of time during which scopes are recorded. Only one may exist.

#ifndef STRIDER_PROFILER_WINDOW_H_
#define STRIDER_PROFILER_WINDOW_H_

#include <cstdint>
#include <vector>

#include "strider/core/hooks.h"
#include "strider/profiler/clock.h"
#include "strider/profiler/record.h"
#include "strider/profiler/trace.h"
#include "strider/profiler/trace_builder.h"

namespace strider::profiler::internal {

class Window {
 public:
  // Starts recording. `switches` are those of a WindowId.
  Window(WindowId switches, int64_t max_bytes);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  // Discards what has not been collected.
  ~Window();

  void StartStep(int64_t number);

  // By SteadyNanoseconds().
  int64_t opened_ns() const { return start_.nanoseconds; }

  // Stops recording. The steps are shown on the calling thread. Call it once.
  Trace Collect();

 private:
  void StopRecording();

  const WindowId id_;
  const int64_t max_bytes_;
  const TaskHook outer_task_hook_ = GetTaskHook();
  const AllocationHook outer_allocation_hook_ = GetAllocationHook();
  int64_t allocated_at_start_ = 0;
  int64_t base_time_ns_ = 0;
  Instant start_;
  std::vector<StepStart> steps_;
};

}  // namespace strider::profiler::internal

#endif  // STRIDER_PROFILER_WINDOW_H_
