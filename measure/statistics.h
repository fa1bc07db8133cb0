// Statistics that a few disturbed measurements do not move. `samples` may be in
// any order, and must not be empty.

#ifndef STRIDER_MEASURE_STATISTICS_H_
#define STRIDER_MEASURE_STATISTICS_H_

#include <vector>

namespace strider {

// `fraction` is from 0 to 1. Interpolates between neighbours, as NumPy does.
double Quantile(std::vector<double> samples, double fraction);

double Median(const std::vector<double>& samples);

// Half the interquartile range, over the median.
double RelativeSpread(const std::vector<double>& samples);

}  // namespace strider

#endif  // STRIDER_MEASURE_STATISTICS_H_
