#include "strider/core/context.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strider/core/backend_state.h"
#include "strider/core/errors.h"
#include "strider/core/float_mode.h"
#include "strider/core/hooks.h"
#include "strider/core/memory.h"
#include "strider/core/status_macros.h"
#include "strider/core/thread_pool.h"
#include "strider/core/view_checks.h"

namespace strider {
namespace {

// The jobs that wait for the task that this thread is running, innermost first.
// Starting another on any of their contexts would deadlock.
struct RunningJob {
  const void* context;
  const RunningJob* outer;
};
thread_local const RunningJob* running_job = nullptr;

bool InsideJobOf(const void* context) {
  for (const RunningJob* job = running_job; job != nullptr; job = job->outer) {
    if (job->context == context) return true;
  }
  return false;
}

// Each worker starts on its own stretch of the tasks, so that neighbouring
// tasks share a cache, and then helps with the others'.
struct alignas(Buffer::kAlignment) Seat {
  std::atomic<int64_t> next_task{0};
  int64_t end_task = 0;
  Buffer scratch;
};

void RunShare(absl::Span<Seat> seats, int worker, Context::Task task) {
  std::byte* scratch = seats[worker].scratch.data();
  std::fill_n(scratch, std::min<int64_t>(seats[worker].scratch.size(), 8),
              std::byte{0});
  for (size_t i = 0; i < seats.size(); ++i) {
    Seat& seat = seats[(worker + i) % seats.size()];
    while (seat.next_task.load(std::memory_order_relaxed) < seat.end_task) {
      const int64_t index =
          seat.next_task.fetch_add(1, std::memory_order_relaxed);
      if (index < seat.end_task) task(index, scratch);
    }
  }
}

}  // namespace

struct Context::State {
  Isa isa = Isa::kPortable;
  std::unique_ptr<Workers> own_workers;
  Workers* workers = nullptr;
  std::atomic<int64_t> scratch_bytes{0};
  std::mutex turn;  // Held for the whole of a job.
  std::vector<Seat> seats;
  Backend backend = Backend::kNative;
  std::unique_ptr<internal::BackendState> backend_state;
};

absl::StatusOr<Context> Context::Create(const ContextOptions& options) {
  if (options.workers != nullptr && options.threads != 0) {
    return Invalid("threads is ", options.threads,
                   " but must be 0 when workers are given");
  }
  auto state = std::make_unique<State>();
  state->workers = options.workers;
  if (state->workers == nullptr) {
    STRIDER_ASSIGN_OR_RETURN(state->own_workers,
                             ThreadPool::Create(options.threads));
    state->workers = state->own_workers.get();
  }
  const int threads = state->workers->size();
  STRIDER_RETURN_IF_ERROR(
      CheckRange("threads", threads, 1, ThreadPool::kMaxSize));
  STRIDER_ASSIGN_OR_RETURN(
      state->isa,
      options.isa ? SupportedIsaNamed(IsaName(*options.isa)) : DefaultIsa());
  state->backend = options.backend;
  STRIDER_ASSIGN_OR_RETURN(state->backend_state,
                           internal::BackendState::Create(options));
  state->seats = std::vector<Seat>(threads);
  return Context(std::move(state));
}

Context::Context(std::unique_ptr<State> state) : state_(std::move(state)) {}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

int Context::threads() const { return static_cast<int>(state_->seats.size()); }
Isa Context::isa() const { return state_->isa; }
int64_t Context::scratch_bytes() const { return state_->scratch_bytes; }

Backend Context::backend() const { return state_->backend; }
Device Context::device() const { return backend_state().device(); }

internal::BackendState& Context::backend_state() const {
  return *state_->backend_state;
}

absl::StatusOr<Tensor> Context::Allocate(DType dtype, Shape shape,
                                         Layout layout) const {
  if (!device().is_gpu())
    return Tensor::Allocate(dtype, std::move(shape), layout);
  STRIDER_ASSIGN_OR_RETURN(const int64_t bytes, shape.ByteSize(dtype));
  STRIDER_ASSIGN_OR_RETURN(Buffer buffer, backend_state().Allocate(bytes));
  TensorView view(buffer.data<void>(), dtype, std::move(shape), layout,
                  device());
  return Tensor(std::move(buffer), std::move(view));
}

absl::Status Context::Copy(const ConstTensorView& from,
                           const TensorView& to) const {
  const auto allowed = [&](Device end) {
    return end.is_gpu() ? device() : end;
  };
  STRIDER_RETURN_IF_ERROR(CheckView("source", from, allowed(from.device())));
  STRIDER_RETURN_IF_ERROR(
      CheckView("destination", to, from.dtype(), allowed(to.device())));
  STRIDER_RETURN_IF_ERROR(
      CheckSameArrangement("destination", to, "source", from));
  STRIDER_RETURN_IF_ERROR(CheckDisjoint("source", from, "destination", to));
  const int64_t bytes = BytesOf(from);
  if (bytes == 0) return absl::OkStatus();
  return backend_state().Copy(from.raw_data(), from.device(), to.raw_data(),
                              to.device(), bytes);
}

absl::Status Context::Synchronize() const {
  return backend_state().Synchronize();
}

absl::Status Context::ParallelFor(const Job& job, Task task) {
  if (job.tasks <= 0) return absl::OkStatus();
  if (InsideJobOf(state_.get())) {
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", job.name, " cannot start inside a task of the same context"));
  }
  const std::lock_guard lock(state_->turn);
  const int count = static_cast<int>(std::min<int64_t>(threads(), job.tasks));
  const absl::Span<Seat> seats(state_->seats.data(), count);
  int64_t first_task = 0;
  for (int i = 0; i < count; ++i) {
    Seat& seat = seats[i];
    if (seat.scratch.size() < job.scratch_bytes) {
      seat.scratch = Buffer();  // Never hold the old and the new at once.
      STRIDER_ASSIGN_OR_RETURN(seat.scratch,
                               Buffer::Allocate(job.scratch_bytes));
    }
    seat.next_task.store(first_task, std::memory_order_relaxed);
    first_task += (job.tasks - first_task) / (count - i);
    seat.end_task = first_task;
  }
  state_->scratch_bytes = std::max(scratch_bytes(), job.scratch_bytes);

  const RunningJob running{.context = state_.get(), .outer = running_job};
  // Otherwise a result would depend on which thread computed it.
  const FloatMode callers_mode = GetFloatMode();
  const auto share = [&](int worker) {
    const ScopedFloatMode mode(callers_mode);
    const RunningJob* previous = std::exchange(running_job, &running);
    if (const TaskHook hook = GetTaskHook()) {
      hook(job.name, [&] { RunShare(seats, worker, task); });
    } else {
      RunShare(seats, worker, task);
    }
    running_job = previous;
  };
  if (count == 1) {
    share(0);
  } else {
    state_->workers->Run(count, share);
  }
  return absl::OkStatus();
}

}  // namespace strider
