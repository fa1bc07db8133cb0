#include "strider/model/quantize/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/quantize/mixed_precision.h"

namespace strider::model {
namespace {

// For a search, layers are ranked however long that takes.
constexpr int64_t kLeastSamplesForSearch = 2;

class Search {
 public:
  Search(Context& context, const Recipe& recipe, const Batches& judged,
         const QuantizeOptions& options)
      : context_(context),
        recipe_(recipe),
        network_(recipe.network),
        judged_(judged),
        options_(options) {}

  absl::StatusOr<Trial> Run(const Batches& calibration, Exclusions excluded) {
    if (options_.metric) {
      STRIDER_ASSIGN_OR_RETURN(float_score_, Score(*network_.analysis.graph));
    }
    ExcludeUnlikeRanges(recipe_, excluded);
    const Choices most = network_.Choose(excluded);
    const int64_t affordable =
        AffordableSamples(network_, most, calibration.size());
    damages_.resize(most.size());
    if (affordable > 0) {
      STRIDER_ASSIGN_OR_RETURN(damages_,
                               MeasureDamages(context_, recipe_, most,
                                              calibration.AtMost(affordable)));
      ExcludeNoisy(network_, damages_, excluded);
    }
    STRIDER_ASSIGN_OR_RETURN(Trial trial, Try(excluded, "measuring outputs"));
    if (MeetsSqnr(trial) && MeetsDrop(trial)) return trial;

    if (affordable < kLeastSamplesForSearch) {
      STRIDER_ASSIGN_OR_RETURN(
          damages_, MeasureDamages(context_, recipe_, most,
                                   calibration.AtMost(kLeastSamplesForSearch)));
    }
    const char* why = MeetsSqnr(trial) ? "max-drop" : "min-sqnr";
    std::optional<Trial> passed;
    const auto passes = [&](const Exclusions& more) -> absl::StatusOr<bool> {
      STRIDER_ASSIGN_OR_RETURN(
          Trial next,
          Try(more, absl::StrCat("trying ", std::ranges::count(more, why),
                                 " in float")));
      if (!MeetsSqnr(next) || !MeetsDrop(next)) return false;
      passed = std::move(next);
      return true;
    };
    STRIDER_RETURN_IF_ERROR(ExcludeUntil(
        passes, Ranked(network_, excluded, damages_), why, excluded));
    return passed ? *std::move(passed) : Try(excluded, "measuring outputs");
  }

 private:
  absl::StatusOr<double> Score(const Graph& graph) const {
    if (options_.on_progress)
      options_.on_progress({"scoring " + options_.metric->name, 0, 1});
    STRIDER_ASSIGN_OR_RETURN(
        const double score,
        options_.metric->score(ModelAccess::ModelOf(graph)));
    if (std::isfinite(score)) return score;
    return Invalid("the metric is ", score, " but must be finite");
  }

  absl::StatusOr<Trial> Try(const Exclusions& excluded,
                            const std::string& phase) const {
    Trial trial = {network_.Choose(excluded), damages_};
    const Graph graph = WriteQdq(recipe_, trial.choices).graph;
    STRIDER_ASSIGN_OR_RETURN(
        trial.errors, MeasureOutputs(context_, *network_.analysis.graph, graph,
                                     judged_, phase));
    if (options_.metric) {
      STRIDER_ASSIGN_OR_RETURN(const double score, Score(graph));
      trial.scores = {options_.metric->name, float_score_, score};
    }
    return trial;
  }

  bool MeetsSqnr(const Trial& trial) const {
    return !options_.min_sqnr_db ||
           trial.errors.sqnr_db() >= *options_.min_sqnr_db;
  }
  bool MeetsDrop(const Trial& trial) const {
    // A drop of just the bound may round to a little more.
    return !options_.max_drop || float_score_ - trial.scores->int8_score <=
                                     *options_.max_drop * (1 + 1e-9);
  }

  Context& context_;
  const Recipe& recipe_;
  const Network& network_;
  const Batches& judged_;
  const QuantizeOptions& options_;
  double float_score_ = 0;
  Damages damages_;
};

}  // namespace

absl::StatusOr<Trial> ChooseLayers(Context& context, const Recipe& recipe,
                                   Exclusions excluded,
                                   const Batches& calibration,
                                   const Batches& judged,
                                   const QuantizeOptions& options) {
  return Search(context, recipe, judged, options)
      .Run(calibration, std::move(excluded));
}

}  // namespace strider::model
