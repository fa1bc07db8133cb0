// What the planners need to know about the machine.

#ifndef STRIDER_CORE_CPU_H_
#define STRIDER_CORE_CPU_H_

#include <cstdint>
#include <string>

namespace strider {

// The CPUs that this process may use: its affinity mask, capped by the CPU
// quota of its control group, as in a container. At least 1.
int UsableCpus();

// The machine's memory, capped by the limit of the process's control group.
int64_t UsableMemoryBytes();

// One core's second-level cache; a modest guess where the system does not say.
int64_t L2CacheBytes();

// The processor's marketing name, or "unknown processor".
std::string CpuName();

}  // namespace strider

#endif  // STRIDER_CORE_CPU_H_
