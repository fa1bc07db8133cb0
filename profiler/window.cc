#include "strider/profiler/window.h"

#include <sys/mman.h>

#include <chrono>
#include <memory>

#include "strider/profiler/allocations.h"
#include "strider/profiler/scope.h"
#include "strider/profiler/thread_log.h"

namespace strider::profiler::internal {
namespace {

WindowId NextWindowId(WindowId switches) {
  static WindowId last = 0;
  return (last += kWindowIdStep) | switches;
}

void RecordShare(const char* name, absl::FunctionRef<void()> share) {
  const Scope scope(name != nullptr ? name : "job", Category::kWorkerShare);
  share();
}

// Arm's counters may tick only every 40 ns. Waiting for a new tick keeps what
// came before a step from tying with its start.
int64_t NextTick() {
  const int64_t before = Ticks();
  int64_t now = before;
  while (now == before) now = Ticks();
  return now;
}

void DiscardRecords() {
  ThreadLog::ForEach(
      [](ThreadLog& log) { log.Drain(0, [](std::string_view) {}); });
}

// Faults on small pages would take most of the time of filling a large trace.
// Pages that stay untouched cost nothing.
void ReserveInHugePages(std::vector<Span>& spans, size_t count) {
  spans.reserve(count);
  void* start = spans.data();
  size_t bytes = count * sizeof(Span);
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr) {
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
}

}  // namespace

Window::Window(WindowId switches, int64_t max_bytes)
    : id_(NextWindowId(switches)), max_bytes_(max_bytes) {
  DiscardRecords();  // A thread may have written just after the last window.
  ThreadLog::ExchangeBudget(max_bytes);
  SetTaskHook(RecordShare);
  if ((id_ & kProfileMemory) != 0) {
    SetAllocationHook(RecordBufferAllocation);
    allocated_at_start_ = TotalAllocated();
  }
  base_time_ns_ = std::chrono::nanoseconds(
                      std::chrono::system_clock::now().time_since_epoch())
                      .count();
  start_ = Instant::Now();
  open_window.store(id_);
}

Window::~Window() {
  StopRecording();
  DiscardRecords();
}

void Window::StopRecording() {
  if (open_window.exchange(0) == 0) return;
  SetTaskHook(outer_task_hook_);
  if ((id_ & kProfileMemory) != 0) SetAllocationHook(outer_allocation_hook_);
}

void Window::StartStep(int64_t number) {
  steps_.push_back({number, steps_.empty() ? start_.ticks : NextTick()});
}

Trace Window::Collect() {
  StopRecording();
  const Timeline timeline(start_, Instant::Now());
  Trace trace{.base_time_ns = base_time_ns_,
              .duration_ns = timeline.duration_ns(),
              .peak_bytes = allocated_at_start_,
              .record_shapes = (id_ & kRecordShapes) != 0,
              .profile_memory = (id_ & kProfileMemory) != 0,
              .with_stack = (id_ & kWithStack) != 0,
              .with_flops = (id_ & kWithFlops) != 0};
  // An upper bound, as a span takes two records.
  const int64_t used_bytes = max_bytes_ - ThreadLog::ExchangeBudget(max_bytes_);
  ReserveInHugePages(trace.spans,
                     used_bytes / (2 * RecordBytes(0)) + steps_.size());

  const ThreadLog* stepping_thread = &ThreadLog::ForThisThread();
  TraceBuilder builder(timeline, trace);
  ThreadLog::ForEach([&](ThreadLog& log) {
    builder.BeginThread(&log == stepping_thread
                            ? absl::MakeConstSpan(steps_)
                            : absl::Span<const StepStart>());
    trace.dropped_events += log.Drain(
        id_, [&](std::string_view records) { builder.AddRecords(records); });
    builder.EndThread({log.thread_id(), log.thread_name()});
  });
  return trace;
}

}  // namespace strider::profiler::internal
