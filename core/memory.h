// Aligned, accounted memory. Tensors, packed weights and scratch all live in
// Buffers, so AllocatedBytes() is the library's footprint.

#ifndef STRIDER_CORE_MEMORY_H_
#define STRIDER_CORE_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"

namespace strider {

namespace internal {
class MemoryOwner;
}  // namespace internal

// Owns uninitialized bytes that start on a cache line. Move-only.
class Buffer {
 public:
  static constexpr int64_t kAlignment = 64;

  // ResourceExhausted, naming the size, if the memory cannot be had.
  static absl::StatusOr<Buffer> Allocate(int64_t bytes);

  Buffer() = default;
  // For Strider's backends: memory that goes back to `owner` when freed.
  Buffer(void* memory, int64_t bytes,
         std::shared_ptr<internal::MemoryOwner> owner)
      : memory_(memory, Release{bytes, std::move(owner)}) {}

  // Null if the buffer is empty.
  template <typename T = std::byte>
  T* data() {
    return static_cast<T*>(memory_.get());
  }
  template <typename T = std::byte>
  const T* data() const {
    return static_cast<const T*>(memory_.get());
  }
  int64_t size() const { return memory_ ? memory_.get_deleter().bytes : 0; }

 private:
  struct Release {
    void operator()(void* memory) const;
    int64_t bytes;
    std::shared_ptr<internal::MemoryOwner> owner;  // Null for the heap.
  };

  std::unique_ptr<void, Release> memory_;
};

// The bytes in all live Buffers of the process, but for those on a GPU.
int64_t AllocatedBytes();

}  // namespace strider

#endif  // STRIDER_CORE_MEMORY_H_
