// The rules for an observer's options and state.

#ifndef STRIDER_OBSERVERS_CHECKS_H_
#define STRIDER_OBSERVERS_CHECKS_H_

#include "absl/status/statusor.h"
#include "strider/observers/state.h"
#include "strider/quant/scale/scale_rule.h"

namespace strider {

// `options` with a qscheme, and with defaults for what `kind` ignores, so that
// observers which behave alike have equal options.
absl::StatusOr<ObserverOptions> ResolveOptions(ObserverKind kind,
                                               ObserverOptions options);

// The rest take resolved options.

absl::StatusOr<ScaleRule> ScaleRuleFor(const ObserverOptions& options);

// The counts, ranges and histogram fit each other and the options.
absl::Status CheckStatistics(const ObserverState& state);

absl::Status CheckMergeable(const ObserverState& a, const ObserverState& b);

}  // namespace strider

#endif  // STRIDER_OBSERVERS_CHECKS_H_
