// The source of a Buffer's memory, where that is not the heap.

#ifndef STRIDER_CORE_MEMORY_OWNER_H_
#define STRIDER_CORE_MEMORY_OWNER_H_

#include <cstdint>

namespace strider::internal {

// It does its own accounting: AllocatedBytes() leaves its memory out.
class MemoryOwner {
 public:
  virtual ~MemoryOwner() = default;

  // Takes back what a Buffer held. Called on any thread.
  virtual void Release(void* memory, int64_t bytes) = 0;
};

}  // namespace strider::internal

#endif  // STRIDER_CORE_MEMORY_OWNER_H_
