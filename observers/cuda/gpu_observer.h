// The four min/max observers for batches that are on a GPU. Their state stays
// there too, so observing never waits for the device.
//
//   absl::StatusOr<GpuObserver> on_gpu =
//       GpuObserver::Create(context, observer);
//   absl::Status status = on_gpu->Observe(batch);  // Each batch.
//   absl::StatusOr<Observer> result = on_gpu->Fetch();
//
// The result is, bit for bit, what the observer would have made of the same
// batches on the CPU.

#ifndef STRIDER_OBSERVERS_CUDA_GPU_OBSERVER_H_
#define STRIDER_OBSERVERS_CUDA_GPU_OBSERVER_H_

#include <cstdint>
#include <utility>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/memory.h"
#include "strider/core/tensor.h"
#include "strider/observers/observer.h"

namespace strider {

// Move-only, and for one thread at a time. A call that fails leaves it as it
// was.
class GpuObserver {
 public:
  // Continues from `start`, which may be new. The context's backend must be
  // CUDA, and it must outlive every call.
  static absl::StatusOr<GpuObserver> Create(const Context& context,
                                            const Observer& start);

  // As Observer::Observe(), for a batch on the context's device.
  absl::Status Observe(const ConstTensorView& batch);

  // Waits for the device, and gives the observer as it now is.
  absl::StatusOr<Observer> Fetch() const;

 private:
  GpuObserver(internal::BackendState& gpu, ObserverState start)
      : gpu_(&gpu), start_(std::move(start)) {}

  internal::BackendState* gpu_;
  ObserverState start_;
  int64_t values_ = 0;  // Observed since.
  Buffer tallies_;      // By channel, on the device. Empty before any batch.
};

}  // namespace strider

#endif  // STRIDER_OBSERVERS_CUDA_GPU_OBSERVER_H_
