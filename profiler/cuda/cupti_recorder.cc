#include <cupti_activity.h>

#include <cstdlib>
#include <limits>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "strider/core/cuda/allocator.h"
#include "strider/core/cuda/runtime.h"
#include "strider/core/status_macros.h"
#include "strider/profiler/clock.h"
#include "strider/profiler/cuda/activities.h"
#include "strider/profiler/gpu_recorder.h"

namespace strider::cuda {

// For STRIDER_CUDA().
static absl::Status StatusOf(CUptiResult result, const char* function) {
  if (result == CUPTI_SUCCESS) return absl::OkStatus();
  const char* name = nullptr;
  if (cuptiGetResultString(result, &name) != CUPTI_SUCCESS) name = "unknown";
  return absl::InternalError(absl::StrCat(function, " failed: ", name));
}

}  // namespace strider::cuda

namespace strider::profiler::internal {
namespace {

constexpr size_t kBufferBytes = size_t{4} << 20;

// cuDNN starts some of its kernels through the driver, not the runtime.
constexpr CUpti_ActivityKind kKinds[] = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_RUNTIME,
    CUPTI_ACTIVITY_KIND_DRIVER};

// CUPTI's callbacks carry no pointer of ours, cannot be removed, and run on its
// own thread, perhaps as the process exits. So this is never destroyed.
class Inbox {
 public:
  static Inbox& Get() {
    static auto* const inbox = new Inbox;
    return *inbox;
  }

  // Without any activities to add to, buffers are discarded.
  std::optional<Activities> Exchange(std::optional<Activities> activities) {
    const std::lock_guard lock(mutex_);
    return std::exchange(activities_, std::move(activities));
  }

  void Read(uint8_t* buffer, size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (!activities_ || bytes == 0) return;
    CUpti_Activity* record = nullptr;
    CUptiResult result = CUPTI_SUCCESS;
    while ((result = cuptiActivityGetNextRecord(buffer, bytes, &record)) ==
           CUPTI_SUCCESS) {
      activities_->Add(*record);
    }
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED) activities_->AddDropped(1);
  }

 private:
  std::mutex mutex_;
  std::optional<Activities> activities_;
};

void CUPTIAPI LendBuffer(uint8_t** buffer, size_t* size, size_t* max_records) {
  // Zeros, so that what a forced flush leaves unwritten reads as no time.
  *buffer = static_cast<uint8_t*>(std::calloc(1, kBufferBytes));
  *size = *buffer != nullptr ? kBufferBytes : 0;
  *max_records = 0;
}

void CUPTIAPI TakeBuffer(CUcontext /*context*/, uint32_t /*stream*/,
                         uint8_t* buffer, size_t /*size*/, size_t used) {
  Inbox::Get().Read(buffer, used);
  std::free(buffer);
}

// CUPTI's clock less the steady one, by the tightest of a few tries.
absl::StatusOr<int64_t> ClockOffset() {
  int64_t offset = 0;
  int64_t best_gap = std::numeric_limits<int64_t>::max();
  for (int i = 0; i < 3; ++i) {
    uint64_t now = 0;
    const int64_t before = SteadyNanoseconds();
    STRIDER_RETURN_IF_ERROR(STRIDER_CUDA(cuptiGetTimestamp, &now));
    if (const int64_t gap = SteadyNanoseconds() - before; gap < best_gap) {
      best_gap = gap;
      offset = static_cast<int64_t>(now) - (before + gap / 2);
    }
  }
  return offset;
}

class CuptiRecorder : public GpuRecorder {
 public:
  ~CuptiRecorder() override { cuda::ReportCleanup(Disable()); }

  absl::Status Enable(int64_t max_bytes) {
    STRIDER_ASSIGN_OR_RETURN(gpu_count_, cuda::CountGpus());
    // By default they are pthread_t's, and a trace has the system's.
    STRIDER_RETURN_IF_ERROR(STRIDER_CUDA(cuptiSetThreadIdType,
                                         CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
    STRIDER_RETURN_IF_ERROR(
        STRIDER_CUDA(cuptiActivityRegisterCallbacks, LendBuffer, TakeBuffer));
    Inbox::Get().Exchange(Activities(max_bytes));
    listening_ = true;
    for (const CUpti_ActivityKind kind : kKinds) {
      STRIDER_RETURN_IF_ERROR(STRIDER_CUDA(cuptiActivityEnable, kind));
      ++enabled_;
    }
    STRIDER_ASSIGN_OR_RETURN(clock_offset_, ClockOffset());
    return absl::OkStatus();
  }

  absl::Status Stop() override {
    absl::Status status = Disable();
    status.Update(DescribeGpus());
    return status;
  }

  void AddTo(Trace& trace, int64_t opened_ns) override {
    trace.with_cuda = true;
    trace.gpus = gpus_;
    if (activities_) activities_->AddTo(trace, opened_ns + clock_offset_);
  }

 private:
  // Waits also for a window that is discarded, whose records the next would
  // get.
  absl::Status Disable() {
    if (!std::exchange(listening_, false)) return absl::OkStatus();
    absl::Status status;
    // Waiting for any other device would first make a context on it.
    for (const auto& [device, use] : cuda::MemoryInUse()) {
      status.Update(cuda::OnDevice(device, [] {
        return cuda::StatusOf(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
      }));
    }
    for (; enabled_ > 0; --enabled_) {
      status.Update(STRIDER_CUDA(cuptiActivityDisable, kKinds[enabled_ - 1]));
    }
    // Forced, or one unfinished record would hold back its whole buffer.
    status.Update(
        STRIDER_CUDA(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    size_t dropped = 0;
    status.Update(
        STRIDER_CUDA(cuptiActivityGetNumDroppedRecords, nullptr, 0, &dropped));
    activities_ = Inbox::Get().Exchange(std::nullopt);
    if (activities_) activities_->AddDropped(static_cast<int64_t>(dropped));
    return status;
  }

  absl::Status DescribeGpus() {
    for (int device = 0; device < gpu_count_; ++device) {
      cudaDeviceProp gpu{};
      STRIDER_RETURN_IF_ERROR(
          STRIDER_CUDA(cudaGetDeviceProperties, &gpu, device));
      gpus_.push_back({.name = gpu.name,
                       .total_bytes = static_cast<int64_t>(gpu.totalGlobalMem),
                       .compute_major = gpu.major,
                       .compute_minor = gpu.minor,
                       .multiprocessors = gpu.multiProcessorCount});
    }
    return absl::OkStatus();
  }

  int gpu_count_ = 0;
  bool listening_ = false;
  int enabled_ = 0;  // The first of kKinds.
  int64_t clock_offset_ = 0;
  std::optional<Activities> activities_;
  std::vector<TracedGpu> gpus_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GpuRecorder>> GpuRecorder::Start(
    int64_t max_bytes) {
  auto recorder = std::make_unique<CuptiRecorder>();
  STRIDER_RETURN_IF_ERROR(recorder->Enable(max_bytes));
  return recorder;
}

}  // namespace strider::profiler::internal
