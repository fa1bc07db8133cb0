// Everything that an observer knows, as plain data.

#ifndef STRIDER_OBSERVERS_STATE_H_
#define STRIDER_OBSERVERS_STATE_H_

#include <cstdint>
#include <limits>
#include <vector>

#include "strider/observers/options.h"

namespace strider {

// Finite, or as it is by default when no finite value has been seen.
struct ValueRange {
  bool empty() const { return min > max; }

  float min = std::numeric_limits<float>::infinity();
  float max = -std::numeric_limits<float>::infinity();

  friend bool operator==(const ValueRange&, const ValueRange&) = default;
};

struct ValueCounts {
  int64_t skipped() const { return nan + inf; }

  int64_t finite = 0;
  int64_t nan = 0;
  int64_t inf = 0;  // Of either sign.

  friend bool operator==(const ValueCounts&, const ValueCounts&) = default;
};

struct ObserverState {
  ObserverKind kind = ObserverKind::kMinMax;
  ObserverOptions options;
  ValueCounts counts;
  // The extremes or their moving averages: one range, or one for each channel.
  // There are none before the first batch.
  std::vector<ValueRange> ranges;
  // Equal bins over ranges[0], if the observer keeps them and has seen a finite
  // value. Counts become fractions when the range widens and bins are split.
  std::vector<double> histogram;

  friend bool operator==(const ObserverState&, const ObserverState&) = default;
};

}  // namespace strider

#endif  // STRIDER_OBSERVERS_STATE_H_
