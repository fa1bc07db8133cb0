// A context's GPU: one stream, and memory that is used in that stream's order.

#ifndef STRIDER_CORE_CUDA_GPU_H_
#define STRIDER_CORE_CUDA_GPU_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "strider/core/arithmetic.h"
#include "strider/core/backend_state.h"
#include "strider/core/cuda/kernel.h"
#include "strider/core/status_macros.h"

struct CUstream_st;

namespace strider::cuda {

class CachingAllocator;

// Thread-safe. A Buffer may be freed while queued work still uses it.
class Gpu final : public internal::BackendState {
 public:
  // Unavailable if the machine has no GPU that Strider can use.
  static absl::StatusOr<std::unique_ptr<Gpu>> Create(
      const CudaOptions& options);

  // The context's backend must be CUDA.
  static Gpu& Of(const Context& context) {
    return static_cast<Gpu&>(context.backend_state());
  }

  // Waits for the stream.
  ~Gpu() override;

  Device device() const override { return Device::Gpu(options_.device); }
  std::string device_name() const override { return name_; }
  absl::StatusOr<Buffer> Allocate(int64_t bytes) override;
  absl::Status Copy(const void* from, Device from_device, void* to,
                    Device to_device, int64_t bytes) override;
  absl::Status Synchronize() override;
  std::unique_ptr<internal::Timer> NewTimer() override;

  bool allow_tf32() const { return options_.allow_tf32; }
  CUstream_st* stream() const { return stream_; }

  // As many of the kernel's blocks as the device can run at once.
  template <typename Kernel>
  absl::StatusOr<int64_t> FullGrid() {
    return FullGridOf(EntryOf<Kernel>());
  }

  // Calls `work` with this as the thread's current device.
  absl::Status Use(absl::FunctionRef<absl::Status()> work) const;

  // A copy on the device, made by the time that this returns.
  absl::StatusOr<Buffer> Upload(const void* host, int64_t bytes);

  // The rest only queue their work.

  absl::Status Fill(void* memory, uint8_t byte, int64_t bytes);

  // See kernel.h.
  template <typename Kernel>
  absl::Status Launch(Kernel kernel, int64_t blocks) {
    static_assert(std::is_trivially_copyable_v<Kernel>);
    return LaunchEntry(EntryOf<Kernel>(), &kernel, blocks);
  }

  // For a kernel that calls ForEachIndex() with `count`, or ReduceByLane() with
  // `lanes` too.
  template <typename Kernel>
  absl::Status LaunchForEach(const Kernel& kernel, int64_t count,
                             int lanes = kBlockThreads) {
    if (count == 0) return absl::OkStatus();
    STRIDER_ASSIGN_OR_RETURN(const int64_t full_grid, FullGrid<Kernel>());
    return Launch(kernel, std::min(CeilDiv(count, lanes), full_grid));
  }

 private:
  explicit Gpu(const CudaOptions& options);

  absl::Status Open();
  absl::StatusOr<int64_t> FullGridOf(const void* entry);
  absl::Status LaunchEntry(const void* entry, void* kernel, int64_t blocks);

  const CudaOptions options_;
  const std::shared_ptr<CachingAllocator> allocator_;
  std::string name_;
  int64_t multiprocessors_ = 0;
  CUstream_st* stream_ = nullptr;
  std::mutex grids_mutex_;
  std::map<const void*, int64_t> full_grids_;  // By entry.
};

// For ReduceByLane(), with `count` totals of so many `terms` each. If the terms
// of neighbouring totals are neighbours in memory, a warp reads across them.
int LanesToReduce(int64_t count, int64_t terms, bool totals_are_adjacent);

// Of a view of rank 4.
inline ImageStrides StridesOf(const ConstTensorView& view) {
  const auto stride = [&](int axis) {
    return view.shape().Stride(axis, view.layout());
  };
  return {stride(0), stride(1), stride(2), stride(3)};
}

}  // namespace strider::cuda

#endif  // STRIDER_CORE_CUDA_GPU_H_
