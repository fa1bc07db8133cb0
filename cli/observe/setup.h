// From flags and saved states to observers that are ready for data.

#ifndef STRIDER_CLI_OBSERVE_SETUP_H_
#define STRIDER_CLI_OBSERVE_SETUP_H_

#include <vector>

#include "absl/status/statusor.h"
#include "strider/cli/observe/flags.h"
#include "strider/observers/observer.h"

namespace strider::cli {

// The one that --observer names, or that merging all of --load gives.
absl::StatusOr<Observer> ChosenObserver(const ObserveFlags& flags);

// One of each per-tensor kind.
absl::StatusOr<std::vector<Observer>> ObserversToCompare(
    const ObserveFlags& flags);

}  // namespace strider::cli

#endif  // STRIDER_CLI_OBSERVE_SETUP_H_
