// Runs the layers: as a command, under Google Benchmark, and under the
// profiler.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_HARNESS_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_HARNESS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/benchmarks/convolution/backend.h"
#include "strider/benchmarks/convolution/flags.h"
#include "strider/benchmarks/convolution/results.h"

namespace strider::bench {

struct Outcome {
  // The layers that ran, with the calls of all their repetitions. There are
  // none if Google Benchmark was only asked to list them.
  Results results;
  // Whether standard output holds JSON or CSV, which more text would spoil.
  bool output_is_data = false;
};

// Each layer is a benchmark, so that Google Benchmark's flags choose the
// layers, the time, the repetitions and the reports. The first that fails ends
// the run. Google Benchmark keeps its flags in globals, so a process can call
// this only once.
absl::StatusOr<Outcome> RunBenchmarks(const Flags& flags, Context& context);

// For --profile: traces the layers that were just timed.
// Writes the trace into the folder of `flags.profile`, and returns its summary.
// A step runs each layer once on each backend, with the kernel in `results`.
absl::StatusOr<std::string> Profile(const Flags& flags, const Results& results,
                                    Context& context);

// All of //benchmarks:conv but the table of backends, which tests replace.
// Returns the exit status. `arguments` leaves out the program's name.
int RunCommand(const std::vector<std::string>& arguments,
               const std::vector<Backend>& known_backends);

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_HARNESS_H_
