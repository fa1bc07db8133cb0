#include "strider/profiler/allocations.h"

#include <atomic>

#include "strider/core/memory.h"
#include "strider/profiler/record.h"
#include "strider/profiler/scope.h"
#include "strider/profiler/thread_log.h"

namespace strider::profiler::internal {
namespace {

std::atomic<int64_t> reported_bytes{0};

void RecordAllocation(const AllocationEvent& event) {
  const WindowId window = open_window.load(std::memory_order_acquire);
  if ((window & kProfileMemory) == 0) return;
  const MemoryPayload payload{reinterpret_cast<uintptr_t>(event.address),
                              event.bytes, event.total_allocated,
                              event.total_reserved, event.device.gpu};
  ThreadLog::Enter(window)->AppendTimed(RecordKind::kMemory, 0,
                                        BytesOf(&payload));
}

// Nothing is cached, so what is reserved is what is allocated.
void RecordOnCpu(const void* address, int64_t bytes, int64_t total) {
  RecordAllocation({address, bytes, total, Device::Cpu(), total});
}

}  // namespace

void RecordBufferAllocation(const AllocationEvent& event) {
  if (event.device.is_gpu()) return RecordAllocation(event);
  RecordOnCpu(event.address, event.bytes,
              event.total_allocated + reported_bytes);
}

void RecordReportedAllocation(const void* address, int64_t bytes) {
  // Recording allocates, and the caller may be a replaced operator new.
  thread_local bool inside = false;
  const int64_t reported = reported_bytes += bytes;
  if (inside) return;
  inside = true;
  RecordOnCpu(address, bytes, AllocatedBytes() + reported);
  inside = false;
}

int64_t TotalAllocated() { return AllocatedBytes() + reported_bytes; }

}  // namespace strider::profiler::internal
