#include "strider/core/backend_state.h"

#include <cstring>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

#if STRIDER_LINKS_CUDA
#include "strider/core/cuda/gpu.h"
#endif

namespace strider::internal {

absl::StatusOr<std::unique_ptr<BackendState>> BackendState::Create(
    const ContextOptions& options) {
  STRIDER_RETURN_IF_ERROR(
      LinkedBackendNamed(BackendName(options.backend)).status());
#if STRIDER_LINKS_CUDA
  if (options.backend == Backend::kCuda) return cuda::Gpu::Create(options.cuda);
#endif
  if (options.cuda != CudaOptions()) {
    return Invalid("CUDA options are set, so the backend must be cuda, not ",
                   BackendName(options.backend));
  }
  if (options.backend == Backend::kXnnpack && options.workers != nullptr) {
    return Unsupported(
        "workers are given, but backend xnnpack runs only on its own threads");
  }
  return std::make_unique<BackendState>();
}

absl::StatusOr<Buffer> BackendState::Allocate(int64_t bytes) {
  return Buffer::Allocate(bytes);
}

absl::Status BackendState::Copy(const void* from, Device /*from_device*/,
                                void* to, Device /*to_device*/, int64_t bytes) {
  std::memcpy(to, from, bytes);
  return absl::OkStatus();
}

std::unique_ptr<Timer> BackendState::NewTimer() {
  return std::make_unique<Timer>();
}

}  // namespace strider::internal
