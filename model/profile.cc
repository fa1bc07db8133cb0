#include "strider/model/profile.h"

#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/model/analysis/analysis.h"
#include "strider/model/graph/errors.h"
#include "strider/model/profiling/profiling.h"

namespace strider::model {
namespace {

absl::StatusOr<Analysis> AnalyzeFor(const Model& model,
                                    const ProfileOptions& options) {
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("depth", options.depth, 0));
  return Analyze(ModelAccess::GraphOf(model), options.input_shapes);
}

Profile Report(const Analysis& analysis, const Timing* timing,
               const ProfileOptions& options) {
  return {.name = analysis.graph->name,
          .total = MakeRows(analysis, timing, View::kNode, std::nullopt)[0],
          .layers = MakeRows(analysis, timing, options.view, options.depth),
          .notices = analysis.notices};
}

}  // namespace

absl::StatusOr<Profile> CountModel(const Model& model,
                                   const ProfileOptions& options) {
  STRIDER_ASSIGN_OR_RETURN(const Analysis analysis, AnalyzeFor(model, options));
  Profile profile = Report(analysis, nullptr, options);
  if (const int64_t unknown = profile.total.unknown_layers; unknown > 0) {
    std::string notice =
        absl::StrCat("The totals leave out ", unknown,
                     unknown == 1 ? " layer" : " layers", " of unknown cost.");
    if (!analysis.unsupported.empty()) {
      absl::StrAppend(&notice, " Unsupported operators: ",
                      absl::StrJoin(analysis.unsupported, ", "), ".");
    }
    if (analysis.waits()) {
      absl::StrAppend(&notice, " ", analysis.DataNotice(),
                      " A timed profile counts those layers.");
    }
    profile.notices.push_back(notice);
  }
  return profile;
}

absl::StatusOr<Profile> TimeModel(const Model& model, Context& context,
                                  const ProfileOptions& options,
                                  const TimingOptions& timing) {
  STRIDER_ASSIGN_OR_RETURN(const Analysis analysis, AnalyzeFor(model, options));
  STRIDER_ASSIGN_OR_RETURN(const Timing times,
                           TimeLayers(analysis, context, timing));
  Profile profile =
      Report(times.resolved ? *times.resolved : analysis, &times, options);
  if (analysis.waits()) {
    profile.notices.push_back(
        analysis.DataNotice() +
        " From there on, shapes, costs and times are those of a made-up input, "
        "of random floats and of integers that are 0.");
  }
  profile.warmup = times.warmup;
  profile.runs = static_cast<int>(times.counted_runs.size());
  profile.peak_bytes = times.peak_bytes;
  profile.steps = times.steps;
  profile.tensors = times.tensors;
  profile.pace = times.pace;
  if (profile.warmup < timing.warmup || profile.runs < timing.runs) {
    profile.notices.push_back(absl::StrCat(
        "Cut to ", profile.warmup, " of ", timing.warmup, " warm-up and ",
        profile.runs, " of ", timing.runs, " timed runs, to take about ",
        timing.budget_seconds, " s."));
  }
  return profile;
}

}  // namespace strider::model
