#include "strider/measure/statistics.h"

#include <algorithm>

namespace strider {

double Quantile(std::vector<double> samples, double fraction) {
  std::sort(samples.begin(), samples.end());
  const double position = fraction * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, samples.size() - 1);
  return samples[below] +
         (position - below) * (samples[above] - samples[below]);
}

double Median(const std::vector<double>& samples) {
  return Quantile(samples, 0.5);
}

double RelativeSpread(const std::vector<double>& samples) {
  return (Quantile(samples, 0.75) - Quantile(samples, 0.25)) / 2 /
         Median(samples);
}

}  // namespace strider
