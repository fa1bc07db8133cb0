#include "strider/core/cpu.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "strider/core/arithmetic.h"

namespace strider {
namespace {

constexpr int64_t kNoQuota = std::numeric_limits<int64_t>::max();

int64_t AffinityCpus() {
#ifdef __linux__
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof(set), &set) == 0) return CPU_COUNT(&set);
#endif
  return std::thread::hardware_concurrency();
}

// An unlimited quota reads "max" (version 2) or -1 (version 1).
int64_t QuotaOfGroup(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? CeilDiv(quota, period) : kNoQuota;
}

// The tightest quota from the process's own group up to the root.
int64_t QuotaCpus() {
  int64_t cpus = std::min(QuotaOfGroup("/sys/fs/cgroup"),
                          QuotaOfGroup("/sys/fs/cgroup/cpu"));
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!absl::StartsWith(line, "0::/")) continue;
    for (std::string group = line.substr(3); !group.empty();
         group.resize(group.rfind('/'))) {
      cpus = std::min(cpus, QuotaOfGroup("/sys/fs/cgroup" + group));
    }
  }
  return cpus;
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
      std::max<int64_t>(1, std::min(AffinityCpus(), QuotaCpus())));
}

int64_t L2CacheBytes() {
  static const int64_t bytes = DetectL2CacheBytes();
  return bytes;
}

std::string CpuName() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (absl::StartsWith(line, "model name")) {
      line.erase(0, line.find(':') + 1);
      absl::StripAsciiWhitespace(&line);
      return line;
    }
  }
  return "unknown processor";
}

}  // namespace strider
