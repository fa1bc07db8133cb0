#include "strider/cli/common/timing.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "strider/cli/common/terminal.h"
#include "strider/core/status_macros.h"
#include "strider/measure/stopwatch.h"
#include "strider/profiler/profiler.h"

namespace strider::cli {
namespace {

// Enough to see what varies, and few enough for a viewer to open.
constexpr int kTracedRuns = 5;

// Outlasts most of what disturbs a shared machine.
constexpr double kPatienceSeconds = 5;

// Writing to a terminal after every short run would disturb the next.
constexpr double kProgressSeconds = 0.1;

// Records the first timed runs, one step each.
class Tracer {
 public:
  Tracer(std::string folder, Device device) : folder_(std::move(folder)) {
    if (device.is_gpu()) activities_.push_back(profiler::Activity::kCuda);
  }

  void Observe(const model::TimingProgress& progress) {
    if (folder_.empty() || progress.warming_up || !status_.ok()) return;
    if (progress.done == 0) {
      status_ = Start();
    } else if (progress.done >= std::min(progress.total, kTracedRuns)) {
      status_ = Finish();
    } else if (session_) {
      status_ = session_->Step();
    }
  }

  absl::Status Finish() {
    if (session_) status_.Update(session_->Stop());
    session_.reset();
    return status_;
  }

 private:
  absl::Status Start() {
    STRIDER_ASSIGN_OR_RETURN(
        session_,
        profiler::Session::Start(
            {.activities = activities_,
             .schedule = profiler::Schedule{.active = kTracedRuns, .repeat = 1},
             .on_trace_ready = profiler::TensorBoardTraceHandler(folder_),
             .record_shapes = true,
             .profile_memory = true,
             .with_flops = true}));
    return absl::OkStatus();
  }

  const std::string folder_;
  std::vector<profiler::Activity> activities_ = {profiler::Activity::kCpu};
  std::optional<profiler::Session> session_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<model::Profile> Time(const model::Model& model, Context& context,
                                    const model::ProfileOptions& options,
                                    const TimingFlags& flags,
                                    const std::string& label) {
  model::TimingOptions timing = {.fuse = !flags.no_fuse,
                                 .precision = flags.precision};
  timing.warmup = flags.warmup.value_or(timing.warmup);
  if (flags.runs) {
    timing.runs = *flags.runs;
    timing.budget_seconds = std::numeric_limits<double>::infinity();
  }
  // The probe's loops would show in a trace.
  if (flags.trace.empty()) {
    timing.patience_seconds = flags.patience.value_or(kPatienceSeconds);
  }
  Tracer tracer(flags.trace, context.device());
  ProgressLine line;
  Stopwatch shown;
  timing.on_progress = [&](const model::TimingProgress& progress) {
    if (progress.done == 0 || shown.seconds() >= kProgressSeconds) {
      line.Show(absl::StrCat(label,
                             progress.warming_up ? ": warm-up " : ": run ",
                             progress.done, "/", progress.total));
      shown = {};
    }
    tracer.Observe(progress);
  };
  line.Show(label + ": preparing");
  STRIDER_ASSIGN_OR_RETURN(model::Profile profile,
                           TimeModel(model, context, options, timing));
  STRIDER_RETURN_IF_ERROR(tracer.Finish());
  return profile;
}

absl::StatusOr<std::optional<Roofs>> RoofsFor(
    const report::ProfileReport& report, Context& context) {
  if (!report.timed || context.device().is_gpu()) return std::nullopt;
  ProgressLine line;
  line.Show("measuring the machine");
  return MeasureRoofs(context);
}

}  // namespace strider::cli
