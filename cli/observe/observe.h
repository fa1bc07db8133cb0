// The parts of `strider observe`: from flags and saved states to observers, and
// from those to text.

#ifndef STRIDER_CLI_OBSERVE_OBSERVE_H_
#define STRIDER_CLI_OBSERVE_OBSERVE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/observers/fidelity.h"
#include "strider/observers/observer.h"

namespace strider::cli {

// As typed. What was left out comes from a loaded state, or else is the
// default.
struct ObserveFlags {
  std::vector<std::string> files;
  std::vector<std::string> load;
  std::optional<std::string> save;
  std::optional<std::string> observer;
  std::optional<std::string> dtype;
  std::optional<std::string> qscheme;
  std::optional<bool> reduce_range;
  std::optional<int32_t> quant_min;
  std::optional<int32_t> quant_max;
  std::optional<float> eps;
  std::optional<float> averaging_constant;
  std::optional<int> ch_axis;
  std::optional<int> bins;
  std::optional<double> percentile;
  std::string format = "table";
  int threads = 0;
};

// The one that --observer names, or that merging all of --load gives.
absl::StatusOr<Observer> ChosenObserver(const ObserveFlags& flags);

// One of each per-tensor kind.
absl::StatusOr<std::vector<Observer>> ObserversToCompare(
    const ObserveFlags& flags);

// What the command prints. docs/cli.md describes the fields.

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

#endif  // STRIDER_CLI_OBSERVE_OBSERVE_H_
