// Tells which runs of a model a busy machine slowed, without looking at their
// times: fixed loops run between them, and their speed is the machine's pace.

#ifndef STRIDER_MODEL_PROFILING_PACE_H_
#define STRIDER_MODEL_PROFILING_PACE_H_

#include <vector>

#include "strider/measure/probe.h"
#include "strider/model/profile.h"

namespace strider::model {

class PaceLog {
 public:
  // Before the first run, and after each.
  void Add(const Probe::Speeds& speeds) { samples_.push_back(speeds); }

  // Whether a fifth of the `wanted` runs were made near the best pace yet seen.
  // It asks less as `waited`, the share of the patience that is spent, nears 1.
  // A few runs are never worth waiting for.
  bool IsSteady(int wanted, double waited) const;

  // The `wanted` runs with the best pace, in their order.
  std::vector<int> Calmest(int wanted) const;

  Pace Summary(int wanted) const;

 private:
  std::vector<double> ByRun() const;

  std::vector<Probe::Speeds> samples_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_PROFILING_PACE_H_
