// Tells which runs of a model a busy machine slowed, without looking at their
// times: the probe's fixed loops run between them, and show the machine's
// speed.

#ifndef STRIDER_MODEL_PROFILING_PROBE_LOG_H_
#define STRIDER_MODEL_PROFILING_PROBE_LOG_H_

#include <vector>

#include "strider/measure/probe.h"
#include "strider/model/profile.h"

namespace strider::model {

class ProbeLog {
 public:
  // Before the first run, and after each.
  void Add(const Probe::Speeds& speeds) { samples_.push_back(speeds); }

  // Whether a fifth of the `wanted` runs were made near the best speed yet
  // seen. It asks less as `waited`, the share of the patience that is spent,
  // nears 1. A few runs are never worth waiting for.
  bool IsSteady(int wanted, double waited) const;

  // The `wanted` runs at the best speed, in their order.
  std::vector<int> LeastDisturbed(int wanted) const;

  Pace Summary(int wanted) const;

 private:
  std::vector<double> ByRun() const;

  std::vector<Probe::Speeds> samples_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_PROFILING_PROBE_LOG_H_
