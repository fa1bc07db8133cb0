#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "strider/observers/histogram.h"

namespace strider {
namespace {

// As in PyTorch, whatever the range of the integers.
constexpr int kLevels = 256;

// Shares of the values are whole numbers of steps. Adding up 1e-5 instead would
// drift, and break the ties that a round number of values makes.
constexpr int kSteps = 100'000;

struct Bins {
  int first;
  int last;

  friend bool operator==(const Bins&, const Bins&) = default;
};

// The squared error, in bin widths, of rounding values spread evenly within
// each bin to the nearest of kLevels levels over `kept`. It is the difference
// across each bin of one integral, which gains 1/12 over each whole level.
double QuantizationError(const std::vector<double>& histogram, Bins kept) {
  const double levels_per_bin = double{kLevels} / (kept.last - kept.first + 1);
  const auto thrice_integral = [&](int edge) {
    const double position = (edge - kept.first) * levels_per_bin;
    const double level = std::clamp(static_cast<int>(position), 0, kLevels - 1);
    const double offset = position - level - 0.5;
    return level / 4 + offset * offset * offset;
  };
  double error = 0;
  double left = thrice_integral(0);
  for (int bin = 0; bin < std::ssize(histogram); ++bin) {
    const double right = thrice_integral(bin + 1);
    error += histogram[bin] * (right - left);
    left = right;
  }
  return error / (3 * levels_per_bin * levels_per_bin * levels_per_bin);
}

Bins LeastErrorBins(const std::vector<double>& histogram) {
  std::vector<double> cumulative(histogram.size());
  std::partial_sum(histogram.begin(), histogram.end(), cumulative.begin());
  const double* sums = cumulative.data();
  const double total = cumulative.back();

  Bins kept = {0, static_cast<int>(histogram.size()) - 1};
  double least_error = std::numeric_limits<double>::infinity();
  int low = 0;
  int high = kSteps;
  while (low < high && kept.first < kept.last) {
    const int left = std::lower_bound(sums + kept.first, sums + kept.last,
                                      (low + 1) * total / kSteps) -
                     sums;
    const int right =
        std::upper_bound(sums + kept.first + 1, sums + kept.last + 1,
                         (high - 1) * total / kSteps) -
        sums - 1;
    Bins candidate = kept;
    if (left - kept.first > kept.last - right) {
      candidate.first = left;
      ++low;
    } else {
      candidate.last = right;
      --high;
    }
    if (candidate == kept) {
      // Nothing moves until the upper share falls below the last bin's.
      high = std::min(high,
                      static_cast<int>(sums[kept.last] / total * kSteps) + 2);
      continue;
    }
    const double error = QuantizationError(histogram, candidate);
    if (error > least_error) break;
    least_error = error;
    kept = candidate;
  }
  return kept;
}

float Edge(ValueRange range, int bins, int edge) {
  const float value = range.min + (range.max - range.min) / bins * edge;
  if (std::isfinite(value)) return value;
  return static_cast<float>(range.min +
                            (double{range.max} - range.min) / bins * edge);
}

}  // namespace

ValueRange LeastErrorRange(const std::vector<double>& histogram,
                           ValueRange range) {
  const Bins kept = LeastErrorBins(histogram);
  const int bins = static_cast<int>(histogram.size());
  return {Edge(range, bins, kept.first), Edge(range, bins, kept.last + 1)};
}

}  // namespace strider
