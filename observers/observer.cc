#include "strider/observers/observer.h"

#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/observers/catalog.h"
#include "strider/observers/checks.h"
#include "strider/observers/cpu/scan.h"
#include "strider/observers/histogram.h"
#include "strider/observers/range_update.h"

namespace strider {
namespace {

const KindEntry& KindOf(const ObserverState& state) {
  return *Find(kObserverKinds, state.kind);
}

ValueRange WholeRange(const ObserverState& state) {
  return state.ranges.empty() ? ValueRange() : state.ranges[0];
}

// Folds in the counts and ranges of a batch or of another observer.
void Absorb(const ValueCounts& counts, const std::vector<ValueRange>& ranges,
            ObserverState& state) {
  state.counts.finite += counts.finite;
  state.counts.nan += counts.nan;
  state.counts.inf += counts.inf;
  if (state.ranges.empty()) state.ranges.resize(ranges.size());
  const bool moving_average = KindOf(state).moving_average;
  for (size_t i = 0; i < ranges.size(); ++i) {
    ValueRange& range = state.ranges[i];
    range = moving_average ? MovingAverage(range, ranges[i],
                                           state.options.averaging_constant)
                           : Union(range, ranges[i]);
  }
}

}  // namespace

absl::StatusOr<Observer> Observer::Create(ObserverKind kind,
                                          const ObserverOptions& options) {
  return FromState({.kind = kind, .options = options});
}

absl::StatusOr<Observer> Observer::FromState(ObserverState state) {
  STRIDER_ASSIGN_OR_RETURN(state.options,
                           ResolveOptions(state.kind, state.options));
  STRIDER_ASSIGN_OR_RETURN(const ScaleRule rule, ScaleRuleFor(state.options));
  STRIDER_RETURN_IF_ERROR(CheckStatistics(state));
  return Observer(std::move(state), rule);
}

absl::Status Observer::Observe(Context& context, const ConstTensorView& batch) {
  STRIDER_RETURN_IF_ERROR(CheckView("the batch", batch, DType::kFloat32));
  const absl::Span<const float> values = batch.elements<float>();
  if (values.empty()) return absl::OkStatus();
  STRIDER_ASSIGN_OR_RETURN(
      const ChannelGeometry geometry,
      ChannelGeometry::Of(batch, state_.kind, state_.options,
                          std::ssize(state_.ranges)));
  STRIDER_ASSIGN_OR_RETURN(const BatchSummary summary,
                           Summarize(context, values.data(), geometry));
  if (KindOf(state_).histogram && summary.counts.finite > 0) {
    const ValueRange range = Union(WholeRange(state_), summary.ranges[0]);
    STRIDER_ASSIGN_OR_RETURN(
        std::vector<double> histogram,
        CountBins(context, values, range, state_.options.bins));
    AddHistogram(state_.histogram, WholeRange(state_), range, histogram);
    state_.histogram = std::move(histogram);
  }
  Absorb(summary.counts, summary.ranges, state_);
  return absl::OkStatus();
}

absl::Status Observer::Merge(const Observer& other) {
  const ObserverState& theirs = other.state_;
  STRIDER_RETURN_IF_ERROR(CheckMergeable(state_, theirs));
  if (!theirs.histogram.empty()) {
    const ValueRange range = Union(WholeRange(state_), WholeRange(theirs));
    std::vector<double> histogram(theirs.histogram.size());
    AddHistogram(state_.histogram, WholeRange(state_), range, histogram);
    AddHistogram(theirs.histogram, WholeRange(theirs), range, histogram);
    state_.histogram = std::move(histogram);
  }
  Absorb(theirs.counts, theirs.ranges, state_);
  return absl::OkStatus();
}

std::vector<ValueRange> Observer::CalculateRanges() const {
  const ValueRange whole = WholeRange(state_);
  if (state_.histogram.empty() || whole.min == whole.max) return state_.ranges;
  if (state_.kind == ObserverKind::kHistogram) {
    return {LeastErrorRange(state_.histogram, whole)};
  }
  const double percentile = state_.options.percentile;
  return {{Percentile(state_.histogram, whole, 100 - percentile),
           Percentile(state_.histogram, whole, percentile)}};
}

Quantization Observer::CalculateQParams() const {
  if (state_.ranges.empty()) return Quantization::PerTensor({});
  std::vector<QParams> params;
  params.reserve(state_.ranges.size());
  for (const ValueRange& range : CalculateRanges()) {
    params.push_back(range.empty() ? QParams()
                                   : rule_.ForRange(range.min, range.max));
  }
  if (!KindOf(state_).per_channel) return Quantization::PerTensor(params[0]);
  return Quantization::PerChannel(std::move(params), state_.options.ch_axis);
}

void Observer::Reset() {
  state_ = {.kind = state_.kind, .options = state_.options};
}

}  // namespace strider
