// Replays the threads' records into a Trace, in one pass.

#ifndef STRIDER_PROFILER_TRACE_BUILDER_H_
#define STRIDER_PROFILER_TRACE_BUILDER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "strider/profiler/clock.h"
#include "strider/profiler/interner.h"
#include "strider/profiler/record.h"
#include "strider/profiler/trace.h"

namespace strider::profiler::internal {

// A step lasts until the next starts, or the window closes.
struct StepStart {
  int64_t number;
  int64_t ticks;
};

class TraceBuilder {
 public:
  // Adds to `trace`, which must hold no spans yet.
  TraceBuilder(const Timeline& timeline, Trace& trace)
      : timeline_(timeline), trace_(trace) {}

  // For each thread: BeginThread, AddRecords any number of times, EndThread.
  // `steps` become the thread's outermost spans. An idle thread is left out.
  void BeginThread(absl::Span<const StepStart> steps);
  void AddRecords(std::string_view records);
  void EndThread(TracedThread thread);

 private:
  struct OpenSpan {
    int32_t index;
    uint32_t serial;
    int64_t children_ns = 0;
    std::string details;  // The records of its inputs and arguments.
  };

  void Add(const Record& record);
  void AddMemoryEvent(const MemoryPayload& payload);
  void Describe(const Record& record, OpenSpan& open);

  void AdvanceTo(int64_t ticks);
  void StartStep(int64_t number);
  int32_t NameIndex(std::string_view name);

  // The position in `open_` of a scope, or kNone if it began in another window.
  int Find(uint32_t serial) const;
  void Open(Span span, uint32_t serial);
  OpenSpan CloseInnermost();
  // Closes all but `depth` spans and returns them, for Resume to open again.
  std::vector<OpenSpan> Suspend(size_t depth);
  void Resume(std::vector<OpenSpan> suspended);

  const Timeline timeline_;
  Trace& trace_;
  Interner names_;
  Interner details_;
  Interner stacks_;

  // Of the current thread.
  absl::Span<const StepStart> steps_;  // Those yet to start.
  std::vector<OpenSpan> open_;
  int64_t now_ns_ = 0;
  size_t events_before_ = 0;
};

}  // namespace strider::profiler::internal

#endif  // STRIDER_PROFILER_TRACE_BUILDER_H_
