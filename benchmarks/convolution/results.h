// The outcome of a run, for a terminal and for a spreadsheet.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_RESULTS_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_RESULTS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/benchmarks/convolution/layer_benchmark.h"
#include "strider/benchmarks/workloads/layer.h"

namespace strider::bench {

struct LayerResult {
  Layer layer;
  std::vector<Measurement> backends;  // The same ones for every layer.
};

struct Results {
  bool int8 = false;
  double peak = 0;  // Operations a second, of all the threads.
  std::vector<LayerResult> layers;
};

// A row for each layer and backend, then each backend's total by `count`, then
// notes. Speed-ups are the first backend's. There must be a layer.
absl::StatusOr<std::string> ResultsAsText(const Results& results);

// A row for each layer and backend.
absl::StatusOr<std::string> ResultsAsCsv(const Results& results);

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_RESULTS_H_
