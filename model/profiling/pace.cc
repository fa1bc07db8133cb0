#include "strider/model/profiling/pace.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace strider::model {
namespace {

constexpr int kFewestToWaitFor = 10;

// An idle machine repeats its best speed to within the first. One that is a
// little busy, or whose clock wanders, is not worth all the patience.
constexpr double kFirstTolerance = 0.01;
constexpr double kLastTolerance = 0.1;

constexpr double kAllThreadsRan = 0.75;

}  // namespace

// A run is as calm as the slower of the loops around it.
std::vector<double> PaceLog::ByRun() const {
  std::vector<double> paces;
  for (size_t i = 1; i < samples_.size(); ++i) {
    paces.push_back(std::min(samples_[i - 1].reading, samples_[i].reading));
  }
  return paces;
}

bool PaceLog::IsSteady(int wanted, double waited) const {
  if (wanted < kFewestToWaitFor) return true;
  const Pace pace = Summary(wanted);
  const double tolerance = std::lerp(kFirstTolerance, kLastTolerance, waited);
  return pace.held >= (1 - tolerance) * pace.best;
}

std::vector<int> PaceLog::Calmest(int wanted) const {
  const std::vector<double> paces = ByRun();
  std::vector<int> runs(paces.size());
  std::iota(runs.begin(), runs.end(), 0);
  std::sort(runs.begin(), runs.end(), [&](int a, int b) {
    return paces[a] != paces[b] ? paces[a] > paces[b] : a < b;
  });
  runs.resize(wanted);
  std::sort(runs.begin(), runs.end());
  return runs;
}

Pace PaceLog::Summary(int wanted) const {
  std::vector<double> paces = ByRun();
  const auto fifth = paces.begin() + (wanted - 1) / 5;
  std::nth_element(paces.begin(), fifth, paces.end(), std::greater<>());
  Pace pace = {.held = *fifth,
               .repeated_runs = static_cast<int>(paces.size()) - wanted};
  for (const auto& [reading, exchange] : samples_) {
    pace.best = std::max(pace.best, reading);
    // Threads that take turns on one core exchange quickly, but to no avail.
    if (reading < kAllThreadsRan * pace.held) continue;
    pace.exchange = std::max(pace.exchange, exchange);
  }
  return pace;
}

}  // namespace strider::model
