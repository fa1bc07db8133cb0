#include "strider/core/errors.h"
#include "strider/profiler/gpu_recorder.h"

namespace strider::profiler::internal {

absl::StatusOr<std::unique_ptr<GpuRecorder>> GpuRecorder::Start(
    int64_t /*max_bytes*/) {
  return Unsupported(
      "activities has CUDA, but this build can trace only the CPU: build with "
      "--config=cuda (from another project, --@strider//bazel:cuda)");
}

}  // namespace strider::profiler::internal
