#include "strider/profiler/session.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/profiler/gpu_recorder.h"
#include "strider/profiler/record.h"
#include "strider/profiler/scope.h"
#include "strider/profiler/window.h"

namespace strider::profiler {
namespace {

using Action = Schedule::Action;

constexpr int64_t kMinBufferBytes = 1024;
// Keeps the number of spans within their 32-bit indices.
constexpr int64_t kMaxBufferBytes = int64_t{16} << 30;

std::atomic<bool> session_running{false};

absl::Status Validate(const SessionOptions& options) {
  if (options.activities.empty()) {
    return Invalid(
        "activities is empty but must name at least one, such as CPU");
  }
  STRIDER_RETURN_IF_ERROR(CheckRange("max_buffer_bytes",
                                     options.max_buffer_bytes, kMinBufferBytes,
                                     kMaxBufferBytes));
  return options.schedule ? options.schedule->Validate() : absl::OkStatus();
}

internal::WindowId Switches(const SessionOptions& options) {
  return (options.record_shapes ? internal::kRecordShapes : 0) |
         (options.profile_memory ? internal::kProfileMemory : 0) |
         (options.with_stack ? internal::kWithStack : 0) |
         (options.with_flops ? internal::kWithFlops : 0);
}

bool SawAScope(const Trace& trace) {
  return trace.dropped_events > 0 || !trace.gpu_spans.empty() ||
         std::any_of(trace.spans.begin(), trace.spans.end(),
                     [](const Span& span) { return !span.is_step; });
}

absl::Status CalledFromHandler() {
  return absl::FailedPreconditionError(
      "a trace handler cannot step or stop its session");
}

}  // namespace

class Session::State {
 public:
  explicit State(SessionOptions options) : options_(std::move(options)) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    if (const absl::Status status = Stop(); !status.ok()) {
      std::fprintf(stderr, "profiler: %s\n", status.ToString().c_str());
    }
  }

  absl::Status Start() {
    // A schedule may open its first window much later, but should fail now.
    if (action() == Action::kNone) {
      STRIDER_RETURN_IF_ERROR(StartGpus());
      gpus_.reset();
    }
    return BeginStep();
  }

  absl::Status Step() {
    if (in_handler_) return CalledFromHandler();
    if (stopped_) {
      return absl::FailedPreconditionError("cannot step a stopped session");
    }
    const Action ended = action();
    absl::Status status;
    {
      // Also if the handler throws.
      const absl::Cleanup begin_next = [&] {
        ++step_;
        if (ended == Action::kWarmup) CloseWindow();
        status.Update(BeginStep());
      };
      if (ended == Action::kRecordAndSave && window_) status = Save();
    }
    return status;
  }

  absl::Status Stop() {
    if (in_handler_) return CalledFromHandler();
    if (std::exchange(stopped_, true)) return absl::OkStatus();
    const absl::Cleanup release = [&] {
      CloseWindow();
      session_running = false;
    };
    if (!window_ || action() == Action::kWarmup) return absl::OkStatus();
    STRIDER_ASSIGN_OR_RETURN(Trace trace, Collect());
    if (SawAScope(trace)) return Deliver(std::move(trace));
    // It may still hold allocations, but must not displace a full window.
    if (!delivered_) trace_ = std::move(trace);
    return absl::OkStatus();
  }

  int64_t step() const { return step_; }
  const Trace& trace() const { return trace_; }

 private:
  Action action() const {
    return options_.schedule ? options_.schedule->ActionAt(step_)
                             : Action::kRecord;
  }

  absl::Status StartGpus() {
    const std::vector<Activity>& activities = options_.activities;
    if (std::count(activities.begin(), activities.end(), Activity::kCuda) > 0) {
      STRIDER_ASSIGN_OR_RETURN(
          gpus_, internal::GpuRecorder::Start(options_.max_buffer_bytes));
    }
    return absl::OkStatus();
  }

  absl::Status BeginStep() {
    if (action() == Action::kNone) return absl::OkStatus();
    if (!window_) {
      STRIDER_RETURN_IF_ERROR(StartGpus());
      window_.emplace(Switches(options_), options_.max_buffer_bytes);
    }
    if (options_.schedule) window_->StartStep(step_);
    return absl::OkStatus();
  }

  void CloseWindow() {
    window_.reset();
    gpus_.reset();
  }

  absl::StatusOr<Trace> Collect() {
    const absl::Cleanup close = [&] { CloseWindow(); };
    // First, so that the window lasts until the GPUs have caught up.
    if (gpus_) STRIDER_RETURN_IF_ERROR(gpus_->Stop());
    Trace trace = window_->Collect();
    if (gpus_) gpus_->AddTo(trace, window_->opened_ns());
    return trace;
  }

  absl::Status Save() {
    STRIDER_ASSIGN_OR_RETURN(Trace trace, Collect());
    return Deliver(std::move(trace));
  }

  absl::Status Deliver(Trace trace) {
    trace_ = std::move(trace);
    delivered_ = true;
    if (!options_.on_trace_ready) return absl::OkStatus();
    in_handler_ = true;
    const absl::Cleanup leave = [&] { in_handler_ = false; };
    return options_.on_trace_ready(trace_);
  }

  const SessionOptions options_;
  int64_t step_ = 0;
  std::optional<internal::Window> window_;
  std::unique_ptr<internal::GpuRecorder> gpus_;  // With the window, if asked.
  Trace trace_;
  bool delivered_ = false;
  bool in_handler_ = false;
  bool stopped_ = false;
};

absl::StatusOr<Session> Session::Start(SessionOptions options) {
  STRIDER_RETURN_IF_ERROR(Validate(options));
  if (!kTracingCompiledIn) {
    return absl::FailedPreconditionError(
        "cannot profile: tracing is compiled out by "
        "--//profiler:tracing=false");
  }
  if (session_running.exchange(true)) {
    return absl::FailedPreconditionError(
        "another profiler session is running, and a process can have only one");
  }
  auto state = std::make_unique<State>(std::move(options));
  STRIDER_RETURN_IF_ERROR(state->Start());
  return Session(std::move(state));
}

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

absl::Status Session::Step() { return state_->Step(); }
absl::Status Session::Stop() { return state_->Stop(); }
int64_t Session::step() const { return state_->step(); }
const Trace& Session::trace() const { return state_->trace(); }

}  // namespace strider::profiler
