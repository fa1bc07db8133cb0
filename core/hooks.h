// Where the profiler attaches to core, which must not depend on it. A hook is
// called on any thread, and may still be called just after it is removed.

#ifndef STRIDER_CORE_HOOKS_H_
#define STRIDER_CORE_HOOKS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "strider/core/device.h"

namespace strider {

struct AllocationEvent {
  const void* address;
  int64_t bytes;            // Negative for a free.
  int64_t total_allocated;  // On the device, just after the event.
  Device device;
  int64_t total_reserved = 0;  // On a GPU: the above and the allocator's cache.
};

// Told of each Buffer that is allocated or freed.
using AllocationHook = void (*)(const AllocationEvent& event);

// Wraps one worker's share of the parallel job `name`, a string literal. It
// must call `share` exactly once.
using TaskHook = void (*)(const char* name, absl::FunctionRef<void()> share);

// Null stands for no hook.
void SetAllocationHook(AllocationHook hook);
AllocationHook GetAllocationHook();
void SetTaskHook(TaskHook hook);
TaskHook GetTaskHook();

}  // namespace strider

namespace strider::internal {

// Where a device's allocator attaches: the source of a Buffer's memory.
// It does its own accounting: AllocatedBytes() leaves its memory out.
class MemoryOwner {
 public:
  virtual ~MemoryOwner() = default;

  // Takes back what a Buffer held. Called on any thread.
  virtual void Release(void* memory, int64_t bytes) = 0;
};

}  // namespace strider::internal

#endif  // STRIDER_CORE_HOOKS_H_
