// Records allocations: those of Buffers, and those that a program reports.

#ifndef STRIDER_PROFILER_ALLOCATIONS_H_
#define STRIDER_PROFILER_ALLOCATIONS_H_

#include <cstdint>

#include "strider/core/hooks.h"

namespace strider::profiler::internal {

// An AllocationHook.
void RecordBufferAllocation(const AllocationEvent& event);

// The bytes of both kinds that are allocated now.
int64_t TotalAllocated();

}  // namespace strider::profiler::internal

#endif  // STRIDER_PROFILER_ALLOCATIONS_H_
