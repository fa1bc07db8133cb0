// What `strider observe` prints. docs/cli.md describes the fields.

#ifndef STRIDER_CLI_OBSERVE_OUTPUT_H_
#define STRIDER_CLI_OBSERVE_OUTPUT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/observers/fidelity.h"
#include "strider/observers/observer.h"

namespace strider::cli {

struct Contender {
  Observer observer;
  Fidelity fidelity;
};

absl::StatusOr<std::string> ResultTable(const Observer& observer);
std::string ResultJson(const Observer& observer);

// The contenders are per tensor, and have seen the same finite values.
absl::StatusOr<std::string> ComparisonTable(
    const std::vector<Contender>& contenders);
std::string ComparisonJson(const std::vector<Contender>& contenders);

}  // namespace strider::cli

#endif  // STRIDER_CLI_OBSERVE_OUTPUT_H_
