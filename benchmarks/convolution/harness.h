// Runs each layer as a benchmark under Google Benchmark, so that its
// flags choose the layers, the time spent, the repetitions and the reports.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_HARNESS_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_HARNESS_H_

#include "absl/status/statusor.h"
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

// The first layer that fails ends the run. Google Benchmark keeps its flags in
// globals, so a process can call this only once.
absl::StatusOr<Outcome> RunBenchmarks(const Flags& flags, Context& context);

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_HARNESS_H_
