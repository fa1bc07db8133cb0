// How a batch's range changes an observer's, on the CPU and on a GPU alike.

#ifndef STRIDER_OBSERVERS_RANGE_UPDATE_H_
#define STRIDER_OBSERVERS_RANGE_UPDATE_H_

#include <algorithm>
#include <cmath>

#include "strider/core/cuda/kernel.h"

namespace strider {

// A Range has a `min` and a `max`, which are +inf and -inf if it is empty.
template <typename Range>
STRIDER_DEVICE Range Union(Range a, Range b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max)};
}

STRIDER_DEVICE inline float MoveToward(float from, float to, float weight) {
  const float moved = from + weight * (to - from);
  if (std::isfinite(moved)) return moved;
  return static_cast<float>(from + weight * (double{to} - from));
}

template <typename Range>
STRIDER_DEVICE Range MovingAverage(Range average, Range batch, float weight) {
  if (average.min > average.max || batch.min > batch.max) {
    return Union(average, batch);
  }
  const float min = MoveToward(average.min, batch.min, weight);
  const float max = MoveToward(average.max, batch.max, weight);
  // Rounding can carry one past the other.
  return {std::min(min, max), std::max(min, max)};
}

}  // namespace strider

#endif  // STRIDER_OBSERVERS_RANGE_UPDATE_H_
