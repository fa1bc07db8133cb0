#include "strider/core/cgroup.h"

#include <algorithm>
#include <fstream>

#include "strider/core/arithmetic.h"

namespace strider {
namespace {

// No limit reads "max" in version 2, and -1 or a huge number in version 1.
void Tighten(const std::string& group, CgroupLimits& limits) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group + "/cpu.max") >> quota >> period)) {
    std::ifstream(group + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(group + "/cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) {
    limits.cpus = std::min(limits.cpus, CeilDiv(quota, period));
  }
  for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
    if (int64_t bytes = 0; std::ifstream(group + file) >> bytes) {
      limits.memory_bytes = std::min(limits.memory_bytes, bytes);
    }
  }
}

}  // namespace

CgroupLimits ReadCgroupLimits(const std::string& root) {
  const std::string mount = root + "/sys/fs/cgroup";
  CgroupLimits limits;
  for (const char* group : {"", "/cpu", "/memory"}) {
    Tighten(mount + group, limits);
  }
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::string group = line.substr(3); !group.empty();
         group.resize(group.rfind('/'))) {
      Tighten(mount + group, limits);
    }
  }
  return limits;
}

}  // namespace strider
