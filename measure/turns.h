// Measures several candidates in short turns, so that whatever disturbs a
// shared machine hits all of them alike.
//
//   STRIDER_ASSIGN_OR_RETURN(
//       const auto seconds,
//       TakeTurns({{time_old, {.samples = 3}}, {time_new, {.samples = 3}}},
//                 /*rounds=*/5));
//   const double speedup = Median(seconds[0]) / Median(seconds[1]);

#ifndef STRIDER_MEASURE_TURNS_H_
#define STRIDER_MEASURE_TURNS_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace strider {

// A turn takes one sample at least, and ends at the first of these limits.
struct TurnLength {
  int64_t samples = std::numeric_limits<int64_t>::max();
  double seconds = std::numeric_limits<double>::infinity();
};

struct Candidate {
  // Does the work once and returns a time or a rate. It keeps its own clock,
  // which may be a GPU's.
  std::function<absl::StatusOr<double>()> sample;
  TurnLength turn;
  // Comes before each turn, to take the caches back, and is no part of it.
  std::function<absl::Status()> warm_up = absl::OkStatus;
};

// Since some fixed moment.
double SteadySeconds();

// Gives each candidate in order a turn, `rounds` times over, and returns the
// samples of each. Stops at the first error. `now` ends the turns.
absl::StatusOr<std::vector<std::vector<double>>> TakeTurns(
    absl::Span<const Candidate> candidates, int rounds,
    double (*now)() = SteadySeconds);

}  // namespace strider

#endif  // STRIDER_MEASURE_TURNS_H_
