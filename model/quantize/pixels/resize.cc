#include "strider/model/quantize/pixels/resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "strider/core/status_macros.h"

namespace strider::model {
namespace {

// With 8 bits of a level, a sum stays within 32.
constexpr int kFractionBits = 22;

// The pixels along one axis that make one scaled pixel: none for padding.
struct Taps {
  int64_t first = 0;
  std::vector<int32_t> weights;
};

// A triangle around the pixel's centre, which widens when shrinking.
Taps TapsOf(int64_t pixel, int64_t size, int64_t scaled) {
  if (pixel < 0 || pixel >= scaled) return {};
  const double step = static_cast<double>(size) / static_cast<double>(scaled);
  const double radius = std::max(1.0, step);
  const double centre = (static_cast<double>(pixel) + 0.5) * step;
  Taps taps = {.first = std::max<int64_t>(0, std::llround(centre - radius))};
  const int64_t end = std::min<int64_t>(size, std::llround(centre + radius));
  std::vector<double> heights;
  for (int64_t x = taps.first; x < end; ++x) {
    const double distance = std::abs(static_cast<double>(x) + 0.5 - centre);
    heights.push_back(std::max(0.0, 1 - distance / radius));
  }
  const double sum = std::accumulate(heights.begin(), heights.end(), 0.0);
  for (const double height : heights) {
    taps.weights.push_back(std::lround(height / sum * (1 << kFractionBits)));
  }
  return taps;
}

std::vector<Taps> TapsOf(int64_t size, const AxisWindow& window) {
  std::vector<Taps> all;
  all.reserve(window.size);
  for (int64_t i = 0; i < window.size; ++i) {
    all.push_back(TapsOf(window.first + i, size, window.scaled));
  }
  return all;
}

// `from` is the level of the first tap, and the others are `stride` apart.
uint8_t Blend(const Taps& taps, const uint8_t* from, int64_t stride,
              uint8_t padding) {
  if (taps.weights.empty()) return padding;
  int32_t sum = 1 << (kFractionBits - 1);
  for (int64_t i = 0; i < std::ssize(taps.weights); ++i) {
    sum += taps.weights[i] * from[i * stride];
  }
  return std::min(sum >> kFractionBits, 255);
}

}  // namespace

absl::StatusOr<Pixels> Resize(const Pixels& image, const AxisWindow& rows,
                              const AxisWindow& columns, uint8_t padding) {
  const int64_t channels = image.channels();
  STRIDER_ASSIGN_OR_RETURN(Pixels result,
                           Pixels::Allocate(rows.size, columns.size, channels));
  const std::vector<Taps> across = TapsOf(image.width(), columns);
  const std::vector<Taps> down = TapsOf(image.height(), rows);
  int64_t top = image.height();
  int64_t bottom = 0;
  for (const Taps& taps : down) {
    top = std::min(top, taps.first);
    bottom = std::max(bottom, taps.first + std::ssize(taps.weights));
  }

  // Rounded to bytes in between, as in Pillow. That may take the axes in the
  // other order, and then differ by one level.
  STRIDER_ASSIGN_OR_RETURN(
      Pixels narrow, Pixels::Allocate(bottom - top, columns.size, channels));
  uint8_t* to = narrow.at(0, 0);
  for (int64_t y = top; y < bottom; ++y) {
    for (const Taps& taps : across) {
      const uint8_t* from = image.at(y, taps.first);
      for (int64_t c = 0; c < channels; ++c) {
        *to++ = Blend(taps, from + c, channels, padding);
      }
    }
  }
  const int64_t stride = columns.size * channels;
  to = result.at(0, 0);
  for (const Taps& taps : down) {
    const uint8_t* from = narrow.at(taps.first - top, 0);
    for (int64_t i = 0; i < stride; ++i) {
      *to++ = Blend(taps, from + i, stride, padding);
    }
  }
  return result;
}

}  // namespace strider::model
