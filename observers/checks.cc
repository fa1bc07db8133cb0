#include "strider/observers/checks.h"

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/observers/catalog.h"

namespace strider {
namespace {

// The range search takes time in the square of this, at worst.
constexpr int kMaxBins = 1 << 16;

// Leaves room to add up the counts of two observers.
constexpr int64_t kMaxCount = int64_t{1} << 60;

absl::Status CheckHistogram(const ObserverState& state) {
  const bool expected =
      Find(kObserverKinds, state.kind)->histogram && state.counts.finite > 0;
  const int bins = expected ? state.options.bins : 0;
  if (std::ssize(state.histogram) != bins) {
    return Invalid("the histogram has ", state.histogram.size(),
                   " bins but must have ", bins);
  }
  double total = 0;
  for (const double count : state.histogram) {
    STRIDER_RETURN_IF_ERROR(CheckAtLeast("a bin's count", count, 0));
    total += count;
  }
  const auto finite = static_cast<double>(state.counts.finite);
  if (expected && std::abs(total - finite) > 1e-6 * finite) {
    return Invalid("the histogram holds ", total, " values but ",
                   state.counts.finite, " finite ones were counted");
  }
  return absl::OkStatus();
}

// Each setting's name, and text that tells its values apart.
std::vector<std::pair<const char*, std::string>> Settings(
    const ObserverState& state) {
  const ObserverOptions& options = state.options;
  const auto limit = [](std::optional<int32_t> value) {
    return value ? absl::StrCat(*value) : "not set";
  };
  return {
      {"kind", Find(kObserverKinds, state.kind)->name},
      {"dtype", Find(kQuantizedDTypes, options.dtype)->name},
      {"qscheme", Find(kQSchemes, *options.qscheme)->name},
      {"reduce_range", options.reduce_range ? "true" : "false"},
      {"quant_min", limit(options.quant_min)},
      {"quant_max", limit(options.quant_max)},
      {"eps", absl::StrFormat("%.9g", options.eps)},
      {"ch_axis", absl::StrCat(options.ch_axis)},
      {"bins", absl::StrCat(options.bins)},
      {"percentile", absl::StrFormat("%.15g", options.percentile)},
  };
}

}  // namespace

absl::StatusOr<ObserverOptions> ResolveOptions(ObserverKind kind,
                                               ObserverOptions options) {
  const KindEntry* entry = Find(kObserverKinds, kind);
  if (entry == nullptr) {
    return Invalid(static_cast<int>(kind), " is not an ObserverKind");
  }
  options.qscheme =
      options.qscheme.value_or(entry->per_channel ? QScheme::kPerChannelAffine
                                                  : QScheme::kPerTensorAffine);
  const SchemeEntry* scheme = Find(kQSchemes, *options.qscheme);
  if (scheme == nullptr) {
    return Invalid(static_cast<int>(*options.qscheme), " is not a QScheme");
  }
  if (scheme->per_channel != entry->per_channel) {
    const char* prefix = entry->per_channel ? "per_channel" : "per_tensor";
    return Invalid("qscheme is ", scheme->name, " but the ", entry->name,
                   " observer needs ", prefix, "_affine or ", prefix,
                   "_symmetric");
  }

  constexpr ObserverOptions kDefaults;
  if (!entry->moving_average) {
    options.averaging_constant = kDefaults.averaging_constant;
  }
  if (!entry->per_channel) options.ch_axis = kDefaults.ch_axis;
  if (!entry->histogram) options.bins = kDefaults.bins;
  if (kind != ObserverKind::kPercentile) {
    options.percentile = kDefaults.percentile;
  }

  STRIDER_RETURN_IF_ERROR(
      CheckRange("averaging_constant", options.averaging_constant, 0, 1));
  STRIDER_RETURN_IF_ERROR(CheckRange("bins", options.bins, 1, kMaxBins));
  if (!(options.percentile > 50 && options.percentile <= 100)) {
    return Invalid("percentile is ", options.percentile,
                   " but must be above 50 and at most 100");
  }
  return options;
}

absl::StatusOr<ScaleRule> ScaleRuleFor(const ObserverOptions& options) {
  return ScaleRule::Create(
      {.dtype = options.dtype,
       .symmetric = Find(kQSchemes, *options.qscheme)->symmetric,
       .reduce_range = options.reduce_range,
       .quant_min = options.quant_min,
       .quant_max = options.quant_max,
       .eps = options.eps});
}

absl::Status CheckStatistics(const ObserverState& state) {
  const ValueCounts& counts = state.counts;
  for (const int64_t count : {counts.finite, counts.nan, counts.inf}) {
    if (count < 0 || count > kMaxCount) {
      return Invalid("a count is ", count, " but must be from 0 to 2^60");
    }
  }
  const KindEntry& kind = *Find(kObserverKinds, state.kind);
  if (!kind.per_channel && state.ranges.size() > 1) {
    return Invalid("there are ", state.ranges.size(), " ranges but the ",
                   kind.name, " observer has one");
  }
  bool any_range = false;
  for (const ValueRange& range : state.ranges) {
    if (range == ValueRange()) continue;
    if (!std::isfinite(range.min) || !std::isfinite(range.max) ||
        range.empty()) {
      return Invalid("a range is [", range.min, ", ", range.max,
                     "] but must be finite and in order");
    }
    any_range = true;
  }
  if (any_range != (counts.finite > 0)) {
    return Invalid(counts.finite, " finite values were counted but there is ",
                   any_range ? "a" : "no", " range");
  }
  return CheckHistogram(state);
}

absl::Status CheckMergeable(const ObserverState& a, const ObserverState& b) {
  if (Find(kObserverKinds, a.kind)->moving_average ||
      Find(kObserverKinds, b.kind)->moving_average) {
    return absl::FailedPreconditionError(
        "moving averages cannot be merged, because they depend on the order of "
        "all the batches; continue one from its saved state instead");
  }
  const auto ours = Settings(a);
  const auto theirs = Settings(b);
  for (size_t i = 0; i < ours.size(); ++i) {
    if (ours[i] != theirs[i]) {
      return Invalid("observers cannot be merged when ", ours[i].first, " is ",
                     ours[i].second, " in one and ", theirs[i].second,
                     " in the other");
    }
  }
  if (!a.ranges.empty() && !b.ranges.empty() &&
      a.ranges.size() != b.ranges.size()) {
    return Invalid("observers of ", a.ranges.size(), " and ", b.ranges.size(),
                   " channels cannot be merged");
  }
  if (a.counts.finite + b.counts.finite > kMaxCount ||
      a.counts.skipped() + b.counts.skipped() > kMaxCount) {
    return Invalid("observers cannot be merged to more than 2^60 values");
  }
  return absl::OkStatus();
}

}  // namespace strider
