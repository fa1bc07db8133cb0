// What a session recorded in one window. Times are nanoseconds since the window
// opened. What many spans have in common is stored once and named by its index.

#ifndef STRIDER_PROFILER_TRACE_H_
#define STRIDER_PROFILER_TRACE_H_

#include <array>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "strider/core/device.h"
#include "strider/profiler/scope.h"

namespace strider::profiler {

// An index that refers to nothing.
inline constexpr int32_t kNone = -1;

struct Span {
  int64_t duration_ns() const { return end_ns - begin_ns; }

  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  // Without the spans inside it. A worker's share has none and takes none.
  int64_t self_ns = 0;
  int64_t flops = 0;
  // The CPU's memory, allocated less freed on the span's thread: in all,
  // outside the spans inside it, and at the highest point.
  int64_t net_bytes = 0;
  int64_t self_net_bytes = 0;
  int64_t peak_bytes = 0;

  int32_t name = 0;         // In Trace::names.
  int32_t thread = 0;       // In Trace::threads.
  int32_t parent = kNone;   // In Trace::spans, always before this span.
  int32_t details = kNone;  // In Trace::details.
  int32_t stack = kNone;    // In Trace::stacks.

  Category category = Category::kUserAnnotation;
  // A "ProfilerStep#N", made by the session.
  bool is_step = false;
  // Spans always nest, so a scope that outlives the step or scope around it is
  // split there. This marks the later pieces, which do not count as calls.
  bool continued = false;
  // The scope was still open when the window closed, and is cut off there.
  bool unfinished = false;
};

// What was attached to a scope.
struct SpanDetails {
  struct Input {
    std::vector<int64_t> dims;
    std::string type;
  };
  struct Arg {
    std::string key;
    std::variant<int64_t, double, std::string, std::vector<int64_t>> value;
  };

  std::vector<Input> inputs;
  std::vector<Arg> args;
};

struct MemoryEvent {
  int64_t time_ns = 0;
  uintptr_t address = 0;
  int64_t bytes = 0;            // Negative for a free.
  int64_t total_allocated = 0;  // The process's, on the device, afterwards.
  int32_t thread = 0;           // In Trace::threads.
  int32_t span = kNone;         // The innermost one, in Trace::spans.
  Device device;
  int64_t total_reserved = 0;  // The above, and on a GPU the allocator's cache.
};

// A kernel, copy or fill on one of a GPU's streams.
struct GpuSpan {
  enum class Kind : uint8_t { kKernel, kMemcpy, kMemset };

  // The call to CUDA that queued it. All are kNone if that was not recorded.
  struct Launch {
    int64_t begin_ns = 0;
    int64_t end_ns = 0;
    int32_t name = kNone;    // In Trace::names.
    int32_t thread = kNone;  // In Trace::threads.
    int32_t span = kNone;    // The innermost around it, in Trace::spans.
  };

  int64_t duration_ns() const { return end_ns - begin_ns; }

  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  Kind kind = Kind::kKernel;
  int32_t name = 0;    // In Trace::names.
  int32_t device = 0;  // In Trace::gpus.
  int64_t stream = 0;
  int64_t correlation = 0;  // CUPTI's number for the launch.
  Launch launch;
  int64_t bytes = 0;                 // Of a copy or fill.
  std::array<int32_t, 3> grid = {};  // Of a kernel.
  std::array<int32_t, 3> block = {};
};

struct TracedGpu {
  std::string name;
  int64_t total_bytes = 0;
  int compute_major = 0;
  int compute_minor = 0;
  int multiprocessors = 0;
};

struct TracedThread {
  int64_t id = 0;  // The operating system's.
  std::string name;
};

struct Trace {
  int64_t base_time_ns = 0;  // When the window opened, since the Unix epoch.
  int64_t duration_ns = 0;
  // Records that did not fit in SessionOptions::max_buffer_bytes.
  int64_t dropped_events = 0;
  // Under `profile_memory`, the most that the process held on the CPU.
  int64_t peak_bytes = 0;

  bool record_shapes = false;
  bool profile_memory = false;
  bool with_stack = false;
  bool with_flops = false;
  bool with_cuda = false;  // Whether GPUs were recorded.

  // Thread by thread, and in order of time within each.
  std::vector<Span> spans;
  std::vector<MemoryEvent> memory_events;
  // Stream by stream, and in order of time within each.
  std::vector<GpuSpan> gpu_spans;

  std::vector<TracedGpu> gpus;  // By CUDA's number.
  std::vector<TracedThread> threads;
  std::vector<std::string> names;
  std::vector<SpanDetails> details;
  // Return addresses in this process, innermost first.
  std::vector<std::vector<uintptr_t>> stacks;
};

}  // namespace strider::profiler

#endif  // STRIDER_PROFILER_TRACE_H_
