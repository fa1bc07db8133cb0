#include <algorithm>
#include <utility>
#include <vector>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/measure/run_queue.h"
#include "strider/measure/statistics.h"
#include "strider/measure/stopwatch.h"
#include "strider/measure/turns.h"
#include "strider/model/quantize/measure.h"
#include "strider/model/quantize/runner.h"

namespace strider::model {
namespace {

constexpr int kRunsInTurn = 3;

// The machine is too busy if the threads wait for a core for this share of the
// time, or if the runs' times spread as much. Neither tells of very short runs,
// most of which no one interrupts.
constexpr double kMostDisturbance = 0.2;
constexpr double kLeastTellingSeconds = 0.05;
constexpr size_t kLeastTellingRuns = 6;

class TimedModel {
 public:
  TimedModel(const QdqGraph& model, Context& context)
      : runner_(model.graph, context, {}, model.owners),
        units_(model.results.size()) {}

  // Its samples also add to the times that Fill() reports.
  Candidate On(Inputs inputs, int runs) {
    return {.sample = [=, this] { return Time(inputs); },
            .turn = {.samples = runs},
            .warm_up = [=, this] { return runner_.Run(inputs); }};
  }

  double spread() const {
    return whole_ms_.size() < kLeastTellingRuns ? 0 : RelativeSpread(whole_ms_);
  }
  double seconds() const { return seconds_; }

  void Fill(double QuantizedTimes::*field, QuantizationReport& report) const {
    report.times.*field = Median(whole_ms_);
    for (size_t i = 0; i < units_; ++i) {
      std::vector<double> times;
      times.reserve(unit_ms_.size());
      for (const std::vector<double>& run : unit_ms_) times.push_back(run[i]);
      report.layers[i].times.*field = Median(times);
    }
  }

 private:
  absl::StatusOr<double> Time(Inputs inputs) {
    STRIDER_ASSIGN_OR_RETURN(
        const double ms,
        runner_.Time(inputs, absl::MakeSpan(unit_ms_.emplace_back(units_))));
    seconds_ += ms / 1000;
    return whole_ms_.emplace_back(ms);
  }

  Runner runner_;
  size_t units_;
  double seconds_ = 0;
  std::vector<double> whole_ms_;              // By run.
  std::vector<std::vector<double>> unit_ms_;  // By run and unit.
};

}  // namespace

absl::Status MeasureSpeed(Context& context, const QdqGraph& original,
                          const QdqGraph& quantized, const Batches& batches,
                          int runs, QuantizationReport& report) {
  if (runs == 0) return absl::OkStatus();
  TimedModel before(original, context);
  TimedModel after(quantized, context);
  const double queued_before = QueuedSeconds();
  const Stopwatch watch;
  while (runs > 0) {
    const Batches turns = batches.AtMost(CeilDiv(runs, kRunsInTurn));
    STRIDER_RETURN_IF_ERROR(turns.ForEach("timing", [&](Inputs inputs) {
      if (runs == 0 || ShapesOf(inputs) != batches.shapes())
        return absl::OkStatus();
      const int now = std::min(runs, kRunsInTurn);
      runs -= now;
      return TakeTurns({before.On(inputs, now), after.On(inputs, now)},
                       /*rounds=*/1)
          .status();
    }));
  }
  const double queued = (QueuedSeconds() - queued_before) / watch.seconds();
  if (before.seconds() + after.seconds() >= kLeastTellingSeconds &&
      std::max({queued, before.spread(), after.spread()}) > kMostDisturbance) {
    report.notices.emplace_back(
        "The machine was too busy for timings to mean anything, so there are "
        "none. "
        "`strider profile -t` can time both models later.");
    return absl::OkStatus();
  }
  before.Fill(&QuantizedTimes::float_ms, report);
  after.Fill(&QuantizedTimes::int8_ms, report);
  return absl::OkStatus();
}

}  // namespace strider::model
