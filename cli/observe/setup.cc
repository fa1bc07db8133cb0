#include <optional>
#include <string>
#include <utility>

#include "strider/cli/observe/observe.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/observers/catalog.h"
#include "strider/observers/state_json.h"

namespace strider::cli {
namespace {

absl::StatusOr<ObserverOptions> WithFlags(ObserverOptions options,
                                          const ObserveFlags& flags) {
  if (flags.dtype) {
    STRIDER_ASSIGN_OR_RETURN(options.dtype,
                             Named(kQuantizedDTypes, "--dtype", *flags.dtype));
  }
  if (flags.qscheme) {
    STRIDER_ASSIGN_OR_RETURN(options.qscheme,
                             Named(kQSchemes, "--qscheme", *flags.qscheme));
  }
  const auto set = [](auto& option, const auto& flag) {
    // NOLINTNEXTLINE(bugprone-optional-value-conversion): not all are optional.
    if (flag) option = *flag;
  };
  set(options.reduce_range, flags.reduce_range);
  set(options.quant_min, flags.quant_min);
  set(options.quant_max, flags.quant_max);
  set(options.eps, flags.eps);
  set(options.averaging_constant, flags.averaging_constant);
  set(options.ch_axis, flags.ch_axis);
  set(options.bins, flags.bins);
  set(options.percentile, flags.percentile);
  return options;
}

// A flag that did nothing would hide a mistake.
absl::Status CheckFlagsApply(const ObserveFlags& flags, ObserverKind kind) {
  const KindEntry& entry = *Find(kObserverKinds, kind);
  const std::pair<const char*, bool> idle_flags[] = {
      {"--averaging-constant",
       flags.averaging_constant && !entry.moving_average},
      {"--ch-axis", flags.ch_axis && !entry.per_channel},
      {"--bins", flags.bins && !entry.histogram},
      {"--percentile", flags.percentile && kind != ObserverKind::kPercentile},
  };
  for (const auto& [flag, idle] : idle_flags) {
    if (idle) {
      return Invalid(flag, " does not apply to the ", entry.name, " observer");
    }
  }
  return absl::OkStatus();
}

// Flags may change how statistics are read, but not how they were gathered.
absl::StatusOr<Observer> Loaded(const std::string& path,
                                const ObserveFlags& flags) {
  STRIDER_ASSIGN_OR_RETURN(const Observer saved, LoadObserver(path));
  ObserverState state = saved.state();
  absl::Status status;
  const auto keep = [&](const char* name, const auto& flag, const auto& value) {
    if (!flag || *flag == value) return;
    status.Update(Invalid(name, " is ", *flag, " but ", path,
                          " was gathered with ", value));
  };
  keep("--observer", flags.observer, Find(kObserverKinds, state.kind)->name);
  status.Update(CheckFlagsApply(flags, state.kind));
  keep("--ch-axis", flags.ch_axis, state.options.ch_axis);
  keep("--bins", flags.bins, state.options.bins);
  STRIDER_RETURN_IF_ERROR(status);
  STRIDER_ASSIGN_OR_RETURN(state.options, WithFlags(state.options, flags));
  return Observer::FromState(std::move(state));
}

}  // namespace

absl::StatusOr<Observer> ChosenObserver(const ObserveFlags& flags) {
  if (flags.load.empty()) {
    STRIDER_ASSIGN_OR_RETURN(
        const ObserverKind kind,
        Named(kObserverKinds, "--observer", flags.observer.value_or("")));
    STRIDER_RETURN_IF_ERROR(CheckFlagsApply(flags, kind));
    STRIDER_ASSIGN_OR_RETURN(const ObserverOptions options,
                             WithFlags({}, flags));
    return Observer::Create(kind, options);
  }
  STRIDER_ASSIGN_OR_RETURN(Observer merged, Loaded(flags.load[0], flags));
  for (size_t i = 1; i < flags.load.size(); ++i) {
    STRIDER_ASSIGN_OR_RETURN(const Observer next, Loaded(flags.load[i], flags));
    STRIDER_RETURN_IF_ERROR(At(flags.load[i], merged.Merge(next)));
  }
  return merged;
}

absl::StatusOr<std::vector<Observer>> ObserversToCompare(
    const ObserveFlags& flags) {
  STRIDER_ASSIGN_OR_RETURN(const ObserverOptions options, WithFlags({}, flags));
  if (flags.ch_axis ||
      (options.qscheme && Find(kQSchemes, *options.qscheme)->per_channel)) {
    return Invalid(
        "--ch-axis and the per-channel schemes need --observer per_channel or "
        "moving_average_per_channel");
  }
  std::vector<Observer> observers;
  for (const KindEntry& kind : kObserverKinds) {
    if (kind.per_channel) continue;
    STRIDER_ASSIGN_OR_RETURN(Observer observer,
                             Observer::Create(kind.value, options));
    observers.push_back(std::move(observer));
  }
  return observers;
}

}  // namespace strider::cli
