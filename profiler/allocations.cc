#include "strider/profiler/allocations.h"

#include <atomic>

#include "strider/core/memory.h"
#include "strider/profiler/record.h"
#include "strider/profiler/scope.h"
#include "strider/profiler/thread_log.h"

namespace strider::profiler::internal {
namespace {

std::atomic<int64_t> reported_bytes{0};

void RecordAllocation(const void* address, int64_t bytes, int64_t total) {
  const WindowId window = open_window.load(std::memory_order_acquire);
  if ((window & kProfileMemory) == 0) return;
  const MemoryPayload payload{reinterpret_cast<uintptr_t>(address), bytes,
                              total};
  ThreadLog::Enter(window)->AppendTimed(RecordKind::kMemory, 0,
                                        BytesOf(&payload));
}

}  // namespace

void RecordBufferAllocation(const AllocationEvent& event) {
  RecordAllocation(event.address, event.bytes,
                   event.total_allocated + reported_bytes);
}

void RecordReportedAllocation(const void* address, int64_t bytes) {
  // Recording allocates, and the caller may be a replaced operator new.
  thread_local bool inside = false;
  const int64_t reported = reported_bytes += bytes;
  if (inside) return;
  inside = true;
  RecordAllocation(address, bytes, AllocatedBytes() + reported);
  inside = false;
}

int64_t TotalAllocated() { return AllocatedBytes() + reported_bytes; }

}  // namespace strider::profiler::internal
