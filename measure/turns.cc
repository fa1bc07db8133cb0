#include "strider/measure/turns.h"

#include <chrono>

#include "strider/core/status_macros.h"

namespace strider {

double SteadySeconds() {
  const auto now = std::chrono::steady_clock::now();
  return std::chrono::duration<double>(now.time_since_epoch()).count();
}

absl::StatusOr<std::vector<std::vector<double>>> TakeTurns(
    absl::Span<const Candidate> candidates, int rounds, double (*now)()) {
  std::vector<std::vector<double>> samples(candidates.size());
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < candidates.size(); ++i) {
      const Candidate& candidate = candidates[i];
      STRIDER_RETURN_IF_ERROR(candidate.warm_up());
      const double end = now() + candidate.turn.seconds;
      int64_t left = candidate.turn.samples;
      do {
        STRIDER_ASSIGN_OR_RETURN(const double sample, candidate.sample());
        samples[i].push_back(sample);
      } while (--left > 0 && now() < end);
    }
  }
  return samples;
}

}  // namespace strider
