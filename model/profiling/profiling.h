// Runs a model many times, and turns what each layer did in each run into the
// parts of a Profile.

#ifndef STRIDER_MODEL_PROFILING_PROFILING_H_
#define STRIDER_MODEL_PROFILING_PROFILING_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/analysis/analysis.h"
#include "strider/model/profile.h"
#include "strider/model/runtime/plan.h"

namespace strider::model {

struct Usage {
  std::vector<double> ms;  // By run.
  int64_t allocated = 0;
  int64_t freed = 0;

  // Both have as many runs.
  void Add(const Usage& other);
};

struct LayerTiming {
  Usage usage;
  std::string fused_into;
  std::string backend;
  std::string kernel;
};

struct Timing {
  std::vector<LayerTiming> layers;  // As in the analysis.
  Usage whole;
  int warmup = 0;
  int64_t peak_bytes = 0;
  std::vector<std::vector<double>> step_ms;  // By run, then by step.
  std::vector<StepProfile> steps;
  std::vector<TensorLife> tensors;
  std::vector<int> counted_runs;  // The others were disturbed, and repeated.
  std::optional<Pace> pace;
  std::optional<Analysis> resolved;  // If sizes depend on the data.

  // Those of the counted runs.
  std::vector<double> Counted(const std::vector<double>& ms_by_run) const;
};

absl::StatusOr<Timing> TimeLayers(const Analysis& analysis, Context& context,
                                  const TimingOptions& options);

// One for each step of the plan, without its time. `timing` has the layers.
std::vector<StepProfile> DescribeSteps(const Analysis& analysis,
                                       const Plan& plan, const Timing& timing);

// In the order in which they are written. The plan's steps count from `first`.
std::vector<TensorLife> TensorLives(const Plan& plan, int first);

// Groups the layers into the rows of a view.
// `timing` may be null. The total is the one row of View::kNode.
std::vector<Row> MakeRows(const Analysis& analysis, const Timing* timing,
                          View view, std::optional<int> depth);

}  // namespace strider::model

#endif  // STRIDER_MODEL_PROFILING_PROFILING_H_
