#include "strider/core/cuda/gpu.h"

#include <bit>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strider/core/cuda/allocator.h"
#include "strider/core/cuda/runtime.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::cuda {
namespace {

// The kernels are compiled for sm_80 and later.
constexpr int kOldestMajor = 8;

// The device stamps each event when its stream reaches it.
class EventTimer : public internal::Timer {
 public:
  explicit EventTimer(const Gpu& gpu)
      : device_(gpu.device().gpu), stream_(gpu.stream()) {}

  ~EventTimer() override {
    for (cudaEvent_t event : events_) {
      ReportCleanup(STRIDER_CUDA(cudaEventDestroy, event));
    }
  }

  absl::Status Start(size_t laps) override {
    recorded_ = 0;
    STRIDER_RETURN_IF_ERROR(
        OnDevice(device_, [&] { return Provide(laps + 1); }));
    return Lap();
  }

  absl::Status Lap() override {
    return OnDevice(device_, [&]() -> absl::Status {
      STRIDER_RETURN_IF_ERROR(Provide(recorded_ + 1));
      return STRIDER_CUDA(cudaEventRecord, events_[recorded_++], stream_);
    });
  }

  absl::StatusOr<std::vector<double>> LapMilliseconds() override {
    STRIDER_RETURN_IF_ERROR(
        STRIDER_CUDA(cudaEventSynchronize, events_[recorded_ - 1]));
    std::vector<double> laps;
    for (size_t i = 1; i < recorded_; ++i) {
      float ms = 0;
      STRIDER_RETURN_IF_ERROR(
          STRIDER_CUDA(cudaEventElapsedTime, &ms, events_[i - 1], events_[i]));
      laps.push_back(ms);
    }
    return laps;
  }

 private:
  absl::Status Provide(size_t events) {
    while (events_.size() < events) {
      cudaEvent_t event = nullptr;
      STRIDER_RETURN_IF_ERROR(STRIDER_CUDA(cudaEventCreate, &event));
      events_.push_back(event);
    }
    return absl::OkStatus();
  }

  const int device_;
  cudaStream_t stream_;
  std::vector<cudaEvent_t> events_;  // Kept from one start to the next.
  size_t recorded_ = 0;
};

absl::Status CheckStream(cudaStream_t stream, int device) {
  if (stream == cudaStreamPerThread) {
    return Invalid(
        "stream is cudaStreamPerThread but must be the same on every thread");
  }
  int owner = 0;
  STRIDER_RETURN_IF_ERROR(STRIDER_CUDA(cudaStreamGetDevice, stream, &owner));
  if (owner == device) return absl::OkStatus();
  return Invalid("stream belongs to device ", owner, " but must belong to ",
                 device);
}

}  // namespace

Gpu::Gpu(const CudaOptions& options)
    : options_(options),
      allocator_(std::make_shared<CachingAllocator>(options.device)) {}

absl::StatusOr<std::unique_ptr<Gpu>> Gpu::Create(const CudaOptions& options) {
  STRIDER_ASSIGN_OR_RETURN(const int count, CountGpus());
  if (options.device < 0 || options.device >= count) {
    return Invalid("device is ", options.device, " but must be from 0 to ",
                   count - 1, ", the GPUs of this machine");
  }
  std::unique_ptr<Gpu> gpu(new Gpu(options));
  STRIDER_RETURN_IF_ERROR(gpu->Open());
  return gpu;
}

absl::Status Gpu::Open() {
  cudaDeviceProp properties{};
  STRIDER_RETURN_IF_ERROR(
      STRIDER_CUDA(cudaGetDeviceProperties, &properties, options_.device));
  name_ = properties.name;
  if (properties.major < kOldestMajor) {
    return absl::UnavailableError(absl::StrCat(
        device().ToString(), " (", name_, ") has compute capability ",
        properties.major, ".", properties.minor, " but must have at least ",
        kOldestMajor, ".0"));
  }
  multiprocessors_ = properties.multiProcessorCount;
  return Use([&]() -> absl::Status {
    if (options_.stream == nullptr) {
      return STRIDER_CUDA(cudaStreamCreateWithFlags, &stream_,
                          cudaStreamNonBlocking);
    }
    auto* given = static_cast<cudaStream_t>(options_.stream);
    STRIDER_RETURN_IF_ERROR(CheckStream(given, options_.device));
    stream_ = given;
    return absl::OkStatus();
  });
}

Gpu::~Gpu() {
  if (stream_ == nullptr) return;
  ReportCleanup(Synchronize());
  DestroyShared();
  allocator_->Close();
  if (options_.stream == nullptr) {
    ReportCleanup(STRIDER_CUDA(cudaStreamDestroy, stream_));
  }
}

absl::Status Gpu::Use(absl::FunctionRef<absl::Status()> work) const {
  return OnDevice(options_.device, work);
}

absl::StatusOr<Buffer> Gpu::Allocate(int64_t bytes) {
  return allocator_->Allocate(bytes);
}

absl::Status Gpu::Copy(const void* from, Device from_device, void* to,
                       Device to_device, int64_t bytes) {
  if (!from_device.is_gpu() && !to_device.is_gpu()) {
    return BackendState::Copy(from, from_device, to, to_device, bytes);
  }
  const cudaMemcpyKind kind = !from_device.is_gpu() ? cudaMemcpyHostToDevice
                              : to_device.is_gpu()  ? cudaMemcpyDeviceToDevice
                                                    : cudaMemcpyDeviceToHost;
  return Use([&]() -> absl::Status {
    STRIDER_RETURN_IF_ERROR(
        STRIDER_CUDA(cudaMemcpyAsync, to, from, bytes, kind, stream_));
    if (kind == cudaMemcpyDeviceToDevice) return absl::OkStatus();
    return STRIDER_CUDA(cudaStreamSynchronize, stream_);
  });
}

absl::StatusOr<Buffer> Gpu::Upload(const void* host, int64_t bytes) {
  STRIDER_ASSIGN_OR_RETURN(Buffer buffer, Allocate(bytes));
  if (bytes == 0) return buffer;
  STRIDER_RETURN_IF_ERROR(
      Copy(host, Device::Cpu(), buffer.data(), device(), bytes));
  return buffer;
}

absl::Status Gpu::Synchronize() {
  return Use([&] { return STRIDER_CUDA(cudaStreamSynchronize, stream_); });
}

std::unique_ptr<internal::Timer> Gpu::NewTimer() {
  return std::make_unique<EventTimer>(*this);
}

absl::Status Gpu::Fill(void* memory, uint8_t byte, int64_t bytes) {
  return Use([&] {
    return STRIDER_CUDA(cudaMemsetAsync, memory, byte, bytes, stream_);
  });
}

absl::StatusOr<int64_t> Gpu::FullGridOf(const void* entry) {
  const std::lock_guard lock(grids_mutex_);
  int64_t& grid = full_grids_[entry];
  if (grid != 0) return grid;
  int blocks = 0;
  STRIDER_RETURN_IF_ERROR(Use([&] {
    return STRIDER_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor, &blocks,
                        entry, kBlockThreads, 0);
  }));
  // With none, it is the launch that says why.
  grid = multiprocessors_ * std::max(blocks, 1);
  return grid;
}

absl::Status Gpu::LaunchEntry(const void* entry, void* kernel, int64_t blocks) {
  return Use([&] {
    return STRIDER_CUDA(cudaLaunchKernel, entry,
                        dim3(static_cast<unsigned>(blocks)),
                        dim3(kBlockThreads), &kernel, 0, stream_);
  });
}

int LanesToReduce(int64_t count, int64_t terms, bool totals_are_adjacent) {
  constexpr int64_t kWarp = 32;
  // Fewer would cost a thread more in adding up than in reading.
  constexpr int64_t kTermsPerThread = 8;
  const int64_t rows =
      std::clamp<int64_t>(terms / kTermsPerThread, 1, kBlockThreads);
  const int64_t lanes = std::max(
      kBlockThreads / rows, totals_are_adjacent ? std::min(count, kWarp) : 1);
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(lanes)));
}

}  // namespace strider::cuda
