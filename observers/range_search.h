// HistogramObserver's choice of range.

#ifndef STRIDER_OBSERVERS_RANGE_SEARCH_H_
#define STRIDER_OBSERVERS_RANGE_SEARCH_H_

#include <vector>

#include "strider/observers/state.h"

namespace strider {

// Trims the tails of a histogram over `range`, 0.001% of its values at a time
// from the end where that drops more bins, until the squared error of
// quantizing to 256 levels rises. Takes at most a few steps for each bin.
ValueRange LeastErrorRange(const std::vector<double>& histogram,
                           ValueRange range);

}  // namespace strider

#endif  // STRIDER_OBSERVERS_RANGE_SEARCH_H_
