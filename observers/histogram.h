// Arithmetic on histograms: equal bins over a finite range, whose ends are the
// least and the greatest value counted.

#ifndef STRIDER_OBSERVERS_HISTOGRAM_H_
#define STRIDER_OBSERVERS_HISTOGRAM_H_

#include <vector>

#include "strider/observers/state.h"

namespace strider {

// Whether (value - min) * bins / (max - min) is finite throughout in float32.
bool BinsFitFloat(ValueRange range, int bins);

// The bin of a value within `range`: the middle one if the range is a point.
int BinOf(float value, ValueRange range, int bins);

// Adds `from`, which may have no bins, to `to`, whose range includes its own.
void AddHistogram(const std::vector<double>& from, ValueRange from_range,
                  ValueRange to_range, std::vector<double>& to);

// Estimates numpy.percentile of the values, for `percent` from 0 to 100.
float Percentile(const std::vector<double>& histogram, ValueRange range,
                 double percent);

// HistogramObserver's choice of range.
// Trims the tails of a histogram over `range`, 0.001% of its values at a time
// from the end where that drops more bins, until the squared error of
// quantizing to 256 levels rises. Takes at most a few steps for each bin.
ValueRange LeastErrorRange(const std::vector<double>& histogram,
                           ValueRange range);

}  // namespace strider

#endif  // STRIDER_OBSERVERS_HISTOGRAM_H_
