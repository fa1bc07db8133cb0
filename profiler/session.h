// Turns recording on and off. profiler.h has an example.

#ifndef STRIDER_PROFILER_SESSION_H_
#define STRIDER_PROFILER_SESSION_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strider/profiler/schedule.h"
#include "strider/profiler/summary.h"
#include "strider/profiler/trace.h"

namespace strider::profiler {

// Scopes are recorded in any case. kCuda adds the GPUs' kernels and copies, and
// makes the end of each window wait for them. It needs --config=cuda.
enum class Activity { kCpu, kCuda };

// Called inside Step() or Stop(), which return its status, while nothing is
// being recorded.
using TraceHandler = std::function<absl::Status(const Trace&)>;

struct SessionOptions {
  std::vector<Activity> activities = {Activity::kCpu};
  // Without one, all from Start() to Stop() is one window, with no step spans.
  std::optional<Schedule> schedule;
  // Called as each active window ends, and on stopping inside one in which a
  // scope was recorded.
  TraceHandler on_trace_ready;

  bool record_shapes = false;
  bool profile_memory = false;
  bool with_stack = false;
  bool with_flops = false;

  // For one window's records on all threads, from 1 KiB to 16 GiB. It is taken
  // as needed, some 48 bytes for a plain scope. Later events are dropped and
  // counted.
  int64_t max_buffer_bytes = int64_t{256} << 20;
};

// A process has one running session at most. Other threads may open and close
// scopes at any moment, but calls on the session must not overlap. Move-only.
class Session {
 public:
  // Begins step 0. Fails if an option is bad, if another session is running, if
  // tracing is compiled out, or if CUDA is asked for and there is no GPU.
  static absl::StatusOr<Session> Start(SessionOptions options = {});

  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  // Stops the session. A handler's error can then only go to stderr.
  ~Session();

  // Ends the current step and begins the next, even if the handler fails.
  absl::Status Step();

  // Does nothing the second time.
  absl::Status Stop();

  int64_t step() const;

  // The latest window that was kept; empty until one has ended. The reference
  // lasts as long as the session, and the next window replaces its contents.
  const Trace& trace() const;

  Summary KeyAverages(const Grouping& grouping = {}) const {
    return profiler::KeyAverages(trace(), grouping);
  }

 private:
  class State;
  explicit Session(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace strider::profiler

#endif  // STRIDER_PROFILER_SESSION_H_
