// What an operator runs with: threads, scratch memory and an instruction set.
//
//   absl::StatusOr<Context> context = Context::Create({.threads = 4});
//
// Create one and reuse it: once its scratch has grown to fit, operators
// allocate nothing. Threads that share a context take turns, so give each
// thread that should run in parallel its own.

#ifndef STRIDER_CORE_CONTEXT_H_
#define STRIDER_CORE_CONTEXT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "strider/core/isa.h"
#include "strider/core/workers.h"

namespace strider {

struct ContextOptions {
  // Up to 1024, the caller included. 0 means the CPUs that the process may use.
  int threads = 0;
  // A pool to use in place of new threads. It must outlive the context.
  Workers* workers = nullptr;
  // By default, DefaultIsa().
  std::optional<Isa> isa;
};

// Move-only.
class Context {
 public:
  struct Job {
    const char* name;  // A string literal, shown in traces.
    int64_t tasks = 0;
    int64_t scratch_bytes = 0;  // For each worker.
  };

  // `scratch` starts on a cache line, belongs to the worker and holds garbage.
  using Task = absl::FunctionRef<void(int64_t index, std::byte* scratch)>;

  static absl::StatusOr<Context> Create(const ContextOptions& options = {});

  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  int threads() const;
  Isa isa() const;

  // The scratch memory that each thread holds: the most that a job has asked.
  int64_t scratch_bytes() const;

  // Calls `task` once for each index below `job.tasks`, on any of the threads.
  // Fails, before any call, if the scratch cannot be allocated or if it is
  // called, however indirectly, from one of this context's own tasks.
  absl::Status ParallelFor(const Job& job, Task task);

 private:
  struct State;
  explicit Context(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace strider

#endif  // STRIDER_CORE_CONTEXT_H_
