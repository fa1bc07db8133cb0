#include "strider/core/cuda/allocator.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/str_cat.h"
#include "strider/core/arithmetic.h"
#include "strider/core/cuda/runtime.h"
#include "strider/core/hooks.h"
#include "strider/core/status_macros.h"

namespace strider::cuda {
namespace {

// Eight sizes between powers of two: near sizes share blocks, and a large one
// wastes at most an eighth.
int64_t BlockSize(int64_t bytes) {
  const auto power =
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)));
  return RoundUp(bytes, std::max<int64_t>(512, power / 8));
}

struct Ledger {
  std::mutex mutex;
  std::map<int, MemoryUse> devices;
};

// Never destroyed, since a static tensor may be freed after it would be.
Ledger& TheLedger() {
  static auto* const ledger = new Ledger;
  return *ledger;
}

MemoryUse Enter(int device, MemoryUse change) {
  Ledger& ledger = TheLedger();
  const std::lock_guard lock(ledger.mutex);
  MemoryUse& use = ledger.devices[device];
  use.allocated += change.allocated;
  use.reserved += change.reserved;
  return use;
}

void Account(int device, const void* address, int64_t bytes) {
  const MemoryUse use = Enter(device, {.allocated = bytes});
  if (const AllocationHook hook = GetAllocationHook()) {
    hook({.address = address,
          .bytes = bytes,
          .total_allocated = use.allocated,
          .device = Device::Gpu(device),
          .total_reserved = use.reserved});
  }
}

}  // namespace

std::map<int, MemoryUse> MemoryInUse() {
  Ledger& ledger = TheLedger();
  const std::lock_guard lock(ledger.mutex);
  std::erase_if(ledger.devices, [](const auto& entry) {
    return entry.second.reserved == 0 && entry.second.allocated == 0;
  });
  return ledger.devices;
}

absl::StatusOr<Buffer> CachingAllocator::Allocate(int64_t bytes) {
  if (bytes <= 0) return Buffer::Allocate(bytes);
  const std::lock_guard lock(mutex_);
  absl::StatusOr<void*> block = TakeBlock(BlockSize(bytes));
  if (absl::IsResourceExhausted(block.status())) {
    STRIDER_RETURN_IF_ERROR(EmptyCache());
    block = TakeBlock(BlockSize(bytes));
  }
  if (absl::IsResourceExhausted(block.status())) {
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot allocate ", bytes, " bytes on ",
                     Device::Gpu(device_).ToString(), ": out of memory, with ",
                     Enter(device_, {}).allocated, " bytes allocated"));
  }
  STRIDER_RETURN_IF_ERROR(block.status());
  Account(device_, *block, bytes);
  return Buffer(*block, bytes, shared_from_this());
}

void CachingAllocator::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  ReportCleanup(EmptyCache());
}

void CachingAllocator::Release(void* memory, int64_t bytes) {
  const std::lock_guard lock(mutex_);
  Account(device_, memory, -bytes);
  cache_[BlockSize(bytes)].push_back(memory);
  if (closed_) ReportCleanup(EmptyCache());
}

absl::StatusOr<void*> CachingAllocator::TakeBlock(int64_t size) {
  void* block = nullptr;
  if (std::vector<void*>& cached = cache_[size]; !cached.empty()) {
    block = cached.back();
    cached.pop_back();
    return block;
  }
  absl::Status status =
      OnDevice(device_, [&] { return STRIDER_CUDA(cudaMalloc, &block, size); });
  if (block != nullptr) Enter(device_, {.reserved = size});
  if (status.ok()) return block;
  // It was restoring the thread's device that failed.
  if (block != nullptr) cache_[size].push_back(block);
  return status;
}

absl::Status CachingAllocator::EmptyCache() {
  absl::Status status;
  for (const auto& [size, blocks] : std::exchange(cache_, {})) {
    for (void* block : blocks) {
      // It waits for the work that may still use the block.
      status.Update(
          OnDevice(device_, [&] { return STRIDER_CUDA(cudaFree, block); }));
      Enter(device_, {.reserved = -size});
    }
  }
  return status;
}

}  // namespace strider::cuda
