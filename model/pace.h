// Tells which runs of a model a busy machine slowed, without looking at their
// times: a fixed loop runs between them, and its speed is the machine's pace.

#ifndef STRIDER_MODEL_PACE_H_
#define STRIDER_MODEL_PACE_H_

#include <vector>

#include "strider/model/profile.h"

namespace strider::model {

class PaceLog {
 public:
  // The loop's speed: before the first run, and after each.
  void Add(double speed) { speeds_.push_back(speed); }

  // Whether a fifth of the `wanted` runs were made at the best pace yet seen.
  // A few runs are never worth waiting for.
  bool IsSteady(int wanted) const;

  // The `wanted` runs with the best pace, in their order.
  std::vector<int> Calmest(int wanted) const;

  Pace Summary(int wanted) const;

 private:
  std::vector<double> ByRun() const;

  std::vector<double> speeds_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_PACE_H_
