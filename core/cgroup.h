// The limits that Linux's control groups put on this process, as in a
// container.

#ifndef STRIDER_CORE_CGROUP_H_
#define STRIDER_CORE_CGROUP_H_

#include <cstdint>
#include <limits>
#include <string>

namespace strider {

struct CgroupLimits {
  static constexpr int64_t kNone = std::numeric_limits<int64_t>::max();

  int64_t cpus = kNone;  // The quota, rounded up.
  int64_t memory_bytes = kNone;
};

// The tightest limits from the process's own groups up to their roots, in
// version 1 or 2. What cannot be read limits nothing. /proc and the mounts are
// looked for under `root`.
CgroupLimits ReadCgroupLimits(const std::string& root = "");

}  // namespace strider

#endif  // STRIDER_CORE_CGROUP_H_
