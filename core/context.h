// What an operator runs with: threads, scratch memory, an instruction set and
// a backend with its device.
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
#include "strider/core/backend.h"
#include "strider/core/device.h"
#include "strider/core/isa.h"
#include "strider/core/tensor.h"
#include "strider/core/workers.h"

namespace strider {

namespace internal {
class BackendState;
}  // namespace internal

struct CudaOptions {
  int device = 0;
  // A cudaStream_t of that device to use in place of a new one. It must outlive
  // the context and the tensors that it allocates.
  void* stream = nullptr;
  // Lets products round their factors to 10 bits, for an error near 1e-3.
  bool allow_tf32 = false;

  friend bool operator==(const CudaOptions&, const CudaOptions&) = default;
};

struct ContextOptions {
  // Up to 1024, the caller included. 0 means the CPUs that the process may use.
  int threads = 0;
  // A pool to use in place of new threads. It must outlive the context.
  Workers* workers = nullptr;
  // By default, DefaultIsa().
  std::optional<Isa> isa;
  // What it cannot run is an error, never a fallback. See docs/backends.md.
  Backend backend = Backend::kNative;
  CudaOptions cuda;  // Only for Backend::kCuda.
};

// Move-only.
class Context {
 public:
  struct Job {
    const char* name;  // A string literal, shown in traces.
    int64_t tasks = 0;
    int64_t scratch_bytes = 0;  // For each worker.
  };

  // `scratch` starts on a cache line, belongs to the worker and holds garbage,
  // but for its first 8 bytes: those start each job as zeros, so that a task
  // can leave a note for the worker's next.
  using Task = absl::FunctionRef<void(int64_t index, std::byte* scratch)>;

  static absl::StatusOr<Context> Create(const ContextOptions& options = {});

  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  int threads() const;
  Isa isa() const;
  Backend backend() const;
  // Where operators want the tensors of a run. Weights are given on the CPU.
  Device device() const;

  // An uninitialized tensor on device(). It may outlive the context.
  absl::StatusOr<Tensor> Allocate(DType dtype, Shape shape,
                                  Layout layout = Layout::kContiguous) const;

  // Between tensors of one type, shape and layout, each on the CPU or on
  // device(). Memory on the CPU is done with when this returns.
  absl::Status Copy(const ConstTensorView& from, const TensorView& to) const;

  // On a GPU, operators only queue their work. This waits for it, and returns
  // any error that it met.
  absl::Status Synchronize() const;

  // The scratch memory that each thread holds: the most that a job has asked.
  int64_t scratch_bytes() const;

  // Calls `task` once for each index below `job.tasks`, on any of the threads.
  // Fails, before any call, if the scratch cannot be allocated or if it is
  // called, however indirectly, from one of this context's own tasks.
  absl::Status ParallelFor(const Job& job, Task task);

  // For Strider's backends.
  internal::BackendState& backend_state() const;

 private:
  struct State;
  explicit Context(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace strider

#endif  // STRIDER_CORE_CONTEXT_H_
