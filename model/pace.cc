#include "strider/model/pace.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace strider::model {
namespace {

constexpr int kFewestToWaitFor = 10;

// An idle machine repeats its best speed to well within this, and one that
// shares its cores seldom does twice in a row.
constexpr double kSteadyShare = 0.99;

}  // namespace

// A run is as calm as the slower of the loops around it.
std::vector<double> PaceLog::ByRun() const {
  std::vector<double> paces;
  for (size_t i = 1; i < speeds_.size(); ++i) {
    paces.push_back(std::min(speeds_[i - 1], speeds_[i]));
  }
  return paces;
}

bool PaceLog::IsSteady(int wanted) const {
  if (wanted < kFewestToWaitFor) return true;
  const Pace pace = Summary(wanted);
  return pace.held >= kSteadyShare * pace.best;
}

std::vector<int> PaceLog::Calmest(int wanted) const {
  const std::vector<double> paces = ByRun();
  std::vector<int> runs(paces.size());
  std::iota(runs.begin(), runs.end(), 0);
  std::stable_sort(runs.begin(), runs.end(),
                   [&](int a, int b) { return paces[a] > paces[b]; });
  runs.resize(wanted);
  std::sort(runs.begin(), runs.end());
  return runs;
}

Pace PaceLog::Summary(int wanted) const {
  std::vector<double> paces = ByRun();
  const auto fifth = paces.begin() + (wanted - 1) / 5;
  std::nth_element(paces.begin(), fifth, paces.end(), std::greater<>());
  return {.best = *std::max_element(speeds_.begin(), speeds_.end()),
          .held = *fifth,
          .repeated_runs = static_cast<int>(paces.size()) - wanted};
}

}  // namespace strider::model
