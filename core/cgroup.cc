#include "strider/core/cgroup.h"

#include <algorithm>
#include <fstream>
#include <vector>

#include "absl/strings/str_split.h"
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

bool Lists(absl::string_view list, absl::string_view controller) {
  const std::vector<absl::string_view> names = absl::StrSplit(list, ',');
  return std::ranges::count(names, controller) > 0;
}

struct Mount {
  std::string folder;
  std::string group;  // The one that the folder is; in a container, not "/".
};

// Of version 1's `controller`, or of version 2 for "".
Mount MountOf(const std::string& root, const std::string& controller) {
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // It ends with the type, the source and the options.
    const std::vector<std::string> fields = absl::StrSplit(line, ' ');
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    if (controller.empty()
            ? type == "cgroup2"
            : type == "cgroup" && Lists(fields.back(), controller)) {
      return {fields[4], fields[3]};
    }
  }
  return {"/sys/fs/cgroup/" + controller, "/"};
}

// The process's, or "/".
std::string GroupOf(const std::string& root, const std::string& controller) {
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() == 3 && Lists(fields[1], controller)) return fields[2];
  }
  return "/";
}

}  // namespace

CgroupLimits ReadCgroupLimits(const std::string& root) {
  CgroupLimits limits;
  for (const char* controller : {"", "cpu", "memory"}) {
    const Mount mount = MountOf(root, controller);
    const std::string own = GroupOf(root, controller) + "/";
    const std::string above = mount.group == "/" ? "/" : mount.group + "/";
    std::string folder = root + mount.folder;
    Tighten(folder, limits);
    if (!own.starts_with(above)) continue;
    const std::vector<std::string> names =
        absl::StrSplit(own.substr(above.size()), '/', absl::SkipEmpty());
    for (const std::string& name : names)
      Tighten(folder.append("/").append(name), limits);
  }
  return limits;
}

}  // namespace strider
