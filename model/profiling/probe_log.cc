#include "strider/model/profiling/probe_log.h"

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

// The machine's speed in a run is that of the slower of the loops around it.
std::vector<double> ProbeLog::ByRun() const {
  std::vector<double> speeds;
  for (size_t i = 1; i < samples_.size(); ++i) {
    speeds.push_back(std::min(samples_[i - 1].reading, samples_[i].reading));
  }
  return speeds;
}

bool ProbeLog::IsSteady(int wanted, double waited) const {
  if (wanted < kFewestToWaitFor) return true;
  const Pace pace = Summary(wanted);
  const double tolerance = std::lerp(kFirstTolerance, kLastTolerance, waited);
  return pace.held >= (1 - tolerance) * pace.best;
}

std::vector<int> ProbeLog::LeastDisturbed(int wanted) const {
  const std::vector<double> speeds = ByRun();
  std::vector<int> runs(speeds.size());
  std::iota(runs.begin(), runs.end(), 0);
  std::sort(runs.begin(), runs.end(), [&](int a, int b) {
    return speeds[a] != speeds[b] ? speeds[a] > speeds[b] : a < b;
  });
  runs.resize(wanted);
  std::sort(runs.begin(), runs.end());
  return runs;
}

Pace ProbeLog::Summary(int wanted) const {
  std::vector<double> speeds = ByRun();
  const auto fifth = speeds.begin() + (wanted - 1) / 5;
  std::nth_element(speeds.begin(), fifth, speeds.end(), std::greater<>());
  Pace pace = {.held = *fifth,
               .repeated_runs = static_cast<int>(speeds.size()) - wanted};
  for (const auto& [reading, exchange] : samples_) {
    pace.best = std::max(pace.best, reading);
    // Threads that take turns on one core exchange quickly, but to no avail.
    if (reading < kAllThreadsRan * pace.held) continue;
    pace.exchange = std::max(pace.exchange, exchange);
  }
  return pace;
}

}  // namespace strider::model
