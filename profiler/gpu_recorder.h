// Records what the GPUs do during one window. The build chooses between
// cuda/cupti_recorder.cc and no_gpu_recorder.cc, which only refuses.

#ifndef STRIDER_PROFILER_GPU_RECORDER_H_
#define STRIDER_PROFILER_GPU_RECORDER_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "strider/profiler/trace.h"

namespace strider::profiler::internal {

class GpuRecorder {
 public:
  // Only one may exist. Records beyond `max_bytes` are dropped and counted.
  static absl::StatusOr<std::unique_ptr<GpuRecorder>> Start(int64_t max_bytes);

  virtual ~GpuRecorder() = default;

  // Waits for the GPUs on which Strider holds memory, and stops recording.
  virtual absl::Status Stop() = 0;

  // After Stop(). `trace` has its spans, and its window opened at `opened_ns`
  // by SteadyNanoseconds().
  virtual void AddTo(Trace& trace, int64_t opened_ns) = 0;
};

}  // namespace strider::profiler::internal

#endif  // STRIDER_PROFILER_GPU_RECORDER_H_
