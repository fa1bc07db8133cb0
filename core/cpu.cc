#include "strider/core/cpu.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "strider/core/cgroup.h"
#include "strider/core/cpu_name.h"

namespace strider {
namespace {

int64_t AffinityCpus() {
#ifdef __linux__
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof(set), &set) == 0) return CPU_COUNT(&set);
#endif
  return std::thread::hardware_concurrency();
}

int64_t DetectL2CacheBytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  if (const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) {
    return bytes;
  }
#endif
  return int64_t{512} << 10;
}

}  // namespace

int UsableCpus() {
  return static_cast<int>(
      std::max<int64_t>(1, std::min(AffinityCpus(), ReadCgroupLimits().cpus)));
}

int64_t UsableMemoryBytes() {
  // A run may ask for each tensor whose size depends on the data.
  static const int64_t bytes =
      std::min(int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGE_SIZE),
               ReadCgroupLimits().memory_bytes);
  return bytes;
}

int64_t L2CacheBytes() {
  static const int64_t bytes = DetectL2CacheBytes();
  return bytes;
}

std::string CpuName() {
  std::ifstream info("/proc/cpuinfo");
  return CpuNameIn(info);
}

}  // namespace strider
