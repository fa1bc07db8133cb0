// The command line of //benchmarks:conv.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_FLAGS_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_FLAGS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/benchmarks/convolution/backend.h"
#include "strider/benchmarks/workloads/workload.h"

namespace strider::bench {

struct ProfileFlags {
  std::string folder = "./logs";
  int wait = 1;
  int warmup = 1;
  int active = 3;
};

struct Flags {
  std::string help;  // If there is any, nothing else is set.

  std::string workload_name = "resnext101";
  Workload workload;  // After --bs and --batch.
  Settings settings;
  std::vector<Backend> backends;  // All linked.
  int threads = 0;                // As in ContextOptions.
  std::optional<std::string> csv;
  std::optional<ProfileFlags> profile;
  // Google Benchmark's, spelled as it wants them, and not yet checked.
  std::vector<std::string> benchmark_flags;
};

// `arguments` leaves out the program's name. Reads the workload too.
absl::StatusOr<Flags> ParseFlags(const std::vector<std::string>& arguments,
                                 const std::vector<Backend>& known_backends);

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_FLAGS_H_
