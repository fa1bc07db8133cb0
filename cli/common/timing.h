// Times a model as the flags ask, with progress and a trace.

#ifndef STRIDER_CLI_COMMON_TIMING_H_
#define STRIDER_CLI_COMMON_TIMING_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "strider/measure/roofs.h"
#include "strider/model/profile.h"
#include "strider/report/profile/report.h"

namespace strider::cli {

struct TimingFlags {
  std::optional<int> warmup;
  std::optional<int> runs;
  std::optional<double> patience;
  bool no_fuse = false;
  Precision precision = Precision::kFloat32;
  std::string trace;  // A folder, or empty.
};

// `label` starts the line that shows progress.
absl::StatusOr<model::Profile> Time(const model::Model& model, Context& context,
                                    const model::ProfileOptions& options,
                                    const TimingFlags& flags,
                                    const std::string& label);

// The roofs to draw the timed profiles of `report` against. None for a GPU.
absl::StatusOr<std::optional<Roofs>> RoofsFor(
    const report::ProfileReport& report, Context& context);

}  // namespace strider::cli

#endif  // STRIDER_CLI_COMMON_TIMING_H_
