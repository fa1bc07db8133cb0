// The backends on one layer: each is checked against the reference, and then
// they take short turns, so that noise hits all of them alike.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_LAYER_BENCHMARK_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_LAYER_BENCHMARK_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/benchmarks/convolution/backend.h"

namespace strider::bench {

// What is known of one contender.
struct Measurement {
  std::string backend;
  std::string kernel;
  double error = 0;             // As in Verdict.
  bool correct = true;          // False only for a peer's int8.
  std::vector<double> seconds;  // Of each timed call.
  std::string gpu;              // As in Contender.
};

// Adds the calls in `more` to those of the same contenders in `all`.
void Merge(const std::vector<Measurement>& more, std::vector<Measurement>& all);

// For each backend in order, its contender with the lowest median.
std::vector<Measurement> FastestOfEachBackend(
    const std::vector<Measurement>& all);

// Owns the layer's tensors.
class LayerBenchmark {
 public:
  // Fails if an output is wrong, unless it is a peer's int8.
  static absl::StatusOr<LayerBenchmark> Create(
      const Layer& layer, const Settings& settings,
      absl::Span<const Backend> backends, Context& context);

  // Five rounds, in which each contender has a turn of about the same length.
  absl::StatusOr<std::vector<Measurement>> Measure();

  // How many calls of the first contender Measure() times, unless they stall.
  int64_t calls_per_measurement() const;

 private:
  struct Entry {
    Contender contender;
    Measurement checked;
    double estimate = 0;  // Seconds a call.
  };

  LayerBenchmark(Problem problem, int threads)
      : problem_(std::make_unique<Problem>(std::move(problem))),
        threads_(threads) {}

  absl::Status AddBackend(const Backend& backend, Context& context);
  absl::StatusOr<Entry> Check(const Backend& backend, Contender contender);
  int64_t CallsPerTurn(const Entry& entry) const;

  std::unique_ptr<Problem> problem_;  // The contenders point into it.
  int threads_;
  std::vector<Entry> entries_;
};

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_LAYER_BENCHMARK_H_
