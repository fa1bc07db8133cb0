#include "strider/core/cuda/runtime.h"

#include <cstdio>
#include <string>

#include "absl/strings/str_cat.h"
#include "strider/core/status_macros.h"

namespace strider::cuda {
namespace {

std::string WhyNoGpu(cudaError_t error) {
  if (error == cudaSuccess || error == cudaErrorNoDevice) {
    return "the NVIDIA driver shows none";
  }
  int driver = 0;
  if (error != cudaErrorInsufficientDriver ||
      cudaDriverGetVersion(&driver) != cudaSuccess) {
    return cudaGetErrorString(error);
  }
  if (driver == 0) return "no NVIDIA driver is installed";
  return absl::StrCat("the NVIDIA driver serves CUDA ", driver / 1000, ".",
                      driver % 1000 / 10, " but must serve ",
                      CUDART_VERSION / 1000, ".0");
}

}  // namespace

absl::Status StatusOf(cudaError_t error, const char* function) {
  if (error == cudaSuccess) return absl::OkStatus();
  // Or the program's next check of its own kernels would find our error.
  cudaGetLastError();
  return {error == cudaErrorMemoryAllocation
              ? absl::StatusCode::kResourceExhausted
          : error == cudaErrorCudartUnloading ? absl::StatusCode::kCancelled
                                              : absl::StatusCode::kInternal,
          absl::StrCat(function, " failed: ", cudaGetErrorString(error), " (",
                       cudaGetErrorName(error), ")")};
}

void ReportCleanup(const absl::Status& status) {
  // A static object may outlive the runtime, which has then freed everything.
  if (status.ok() || absl::IsCancelled(status)) return;
  std::fprintf(stderr, "strider: %s\n", std::string(status.message()).c_str());
}

absl::StatusOr<int> CountGpus() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaSuccess && count > 0) return count;
  cudaGetLastError();
  return absl::UnavailableError(
      absl::StrCat("there is no GPU to use: ", WhyNoGpu(error)));
}

absl::Status OnDevice(int device, absl::FunctionRef<absl::Status()> work) {
  int previous = 0;
  STRIDER_RETURN_IF_ERROR(STRIDER_CUDA(cudaGetDevice, &previous));
  // Also when they are equal: it gives a new thread the device's context.
  STRIDER_RETURN_IF_ERROR(STRIDER_CUDA(cudaSetDevice, device));
  absl::Status status = work();
  if (previous != device) status.Update(STRIDER_CUDA(cudaSetDevice, previous));
  return status;
}

}  // namespace strider::cuda
