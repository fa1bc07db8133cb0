#include "strider/observers/histogram.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace strider {
namespace {

// A bin is moved to a wider range in this many equal parts, as in PyTorch.
constexpr int kParts = 16;

double Width(ValueRange range) { return double{range.max} - range.min; }

// The value with `rank` others below it, if each bin's are spread evenly.
double ValueOfRank(const std::vector<double>& histogram, ValueRange range,
                   double rank, double total) {
  if (rank <= 0) return range.min;
  if (rank >= total - 1) return range.max;
  double rest = rank + 0.5;
  for (size_t bin = 0; bin < histogram.size(); ++bin) {
    if (rest <= histogram[bin]) {
      const double position = bin + rest / histogram[bin];
      return range.min + Width(range) * position / histogram.size();
    }
    rest -= histogram[bin];
  }
  return range.max;
}

}  // namespace

bool BinsFitFloat(ValueRange range, int bins) {
  return range.min < range.max &&
         std::isfinite((range.max - range.min) * static_cast<float>(bins));
}

int BinOf(float value, ValueRange range, int bins) {
  if (range.min == range.max) return bins / 2;
  const double position =
      BinsFitFloat(range, bins)
          ? (value - range.min) * bins / (range.max - range.min)
          : (double{value} - range.min) * bins / Width(range);
  return std::min(static_cast<int>(position), bins - 1);
}

void AddHistogram(const std::vector<double>& from, ValueRange from_range,
                  ValueRange to_range, std::vector<double>& to) {
  if (from.empty()) return;
  const int bins = static_cast<int>(to.size());
  if (from_range == to_range) {
    for (int bin = 0; bin < bins; ++bin) to[bin] += from[bin];
    return;
  }
  if (from_range.min == from_range.max) {
    to[BinOf(from_range.min, to_range, bins)] +=
        std::accumulate(from.begin(), from.end(), 0.0);
    return;
  }
  // Both in units of the new bins.
  const double start =
      (double{from_range.min} - to_range.min) * bins / Width(to_range);
  const double part_width = Width(from_range) / Width(to_range) / kParts;
  for (int bin = 0; bin < bins; ++bin) {
    if (from[bin] == 0) continue;
    for (int part = bin * kParts; part < (bin + 1) * kParts; ++part) {
      const double middle = start + (part + 0.5) * part_width;
      to[std::min(static_cast<int>(middle), bins - 1)] += from[bin] / kParts;
    }
  }
}

float Percentile(const std::vector<double>& histogram, ValueRange range,
                 double percent) {
  const double total =
      std::round(std::accumulate(histogram.begin(), histogram.end(), 0.0));
  // In a sparse tail, the two values that NumPy interpolates between can lie
  // many bins apart.
  const double rank = (total - 1) * (percent / 100);
  const double below = std::floor(rank);
  const double value =
      std::lerp(ValueOfRank(histogram, range, below, total),
                ValueOfRank(histogram, range, below + 1, total), rank - below);
  return static_cast<float>(std::clamp<double>(value, range.min, range.max));
}

}  // namespace strider
