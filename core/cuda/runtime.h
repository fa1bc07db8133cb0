// Calling the CUDA runtime: its errors as statuses, and its current device.

#ifndef STRIDER_CORE_CUDA_RUNTIME_H_
#define STRIDER_CORE_CUDA_RUNTIME_H_

#include <cuda_runtime_api.h>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

// STRIDER_RETURN_IF_ERROR(STRIDER_CUDA(cudaMalloc, &memory, bytes));
#define STRIDER_CUDA(function, ...) \
  ::strider::cuda::StatusOf(function(__VA_ARGS__), #function)

namespace strider::cuda {

// ResourceExhausted for a lack of memory, and otherwise Internal.
absl::Status StatusOf(cudaError_t error, const char* function);

// For destructors, which have nobody to return a failure to: it goes to stderr.
void ReportCleanup(const absl::Status& status);

// At least 1, or else Unavailable with the reason.
absl::StatusOr<int> CountGpus();

// Calls `work` with `device` as the thread's current one, then restores that.
absl::Status OnDevice(int device, absl::FunctionRef<absl::Status()> work);

}  // namespace strider::cuda

#endif  // STRIDER_CORE_CUDA_RUNTIME_H_
