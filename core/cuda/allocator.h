// Device memory for one stream. cudaMalloc() and cudaFree() are slow and may
// wait for the device, so freed blocks are kept for the next request of their
// size. That needs no waiting: the next user's work queues behind the last's.

#ifndef STRIDER_CORE_CUDA_ALLOCATOR_H_
#define STRIDER_CORE_CUDA_ALLOCATOR_H_

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/hooks.h"
#include "strider/core/memory.h"

namespace strider::cuda {

// Of all the process's allocators on one device.
struct MemoryUse {
  int64_t allocated = 0;  // The bytes in live Buffers.
  int64_t reserved = 0;  // Those taken from CUDA: with rounding and the caches.
};

// By device, for those on which anything is reserved.
std::map<int, MemoryUse> MemoryInUse();

// Thread-safe. Make it with std::make_shared: its Buffers keep it alive.
class CachingAllocator : public internal::MemoryOwner,
                         public std::enable_shared_from_this<CachingAllocator> {
 public:
  explicit CachingAllocator(int device) : device_(device) {}

  // ResourceExhausted if the device is full even without the cache.
  absl::StatusOr<Buffer> Allocate(int64_t bytes);

  // Empties the cache, and frees at once whatever is released later.
  void Close();

 private:
  void Release(void* memory, int64_t bytes) override;

  // These require the mutex.
  absl::StatusOr<void*> TakeBlock(int64_t size);
  absl::Status EmptyCache();

  const int device_;
  std::mutex mutex_;
  std::map<int64_t, std::vector<void*>> cache_;  // By size.
  bool closed_ = false;
};

}  // namespace strider::cuda

#endif  // STRIDER_CORE_CUDA_ALLOCATOR_H_
