#include "strider/model/quantize/pixels/fit.h"

#include <algorithm>
#include <cmath>

#include "strider/core/arithmetic.h"
#include "strider/model/quantize/pixels/resize.h"

namespace strider::model {
namespace {

constexpr uint8_t kBars = 114;

// Ties go to even, as in Python.
int64_t RoundedQuotient(int64_t dividend, int64_t divisor) {
  return std::llrint(static_cast<double>(dividend) /
                     static_cast<double>(divisor));
}

int64_t ShorterSide(const Pixels& image) {
  return std::min(image.height(), image.width());
}

}  // namespace

int64_t InProportion(int64_t side, int64_t to, int64_t from) {
  return std::max<int64_t>(1, RoundedQuotient(side * to, from));
}

absl::StatusOr<Pixels> Stretch(const Pixels& image, int64_t height,
                               int64_t width) {
  return Resize(image, {height, 0, height}, {width, 0, width}, kBars);
}

absl::StatusOr<Pixels> ScaleShorterSide(const Pixels& image, int64_t shorter) {
  return Stretch(image, image.height() * shorter / ShorterSide(image),
                 image.width() * shorter / ShorterSide(image));
}

absl::StatusOr<Pixels> CropCentre(const Pixels& image, int64_t height,
                                  int64_t width,
                                  std::optional<int64_t> shorter) {
  const int64_t own = ShorterSide(image);
  const int64_t covering = std::max(CeilDiv(own * height, image.height()),
                                    CeilDiv(own * width, image.width()));
  const int64_t side =
      std::max(covering, shorter.value_or(InProportion(covering, 8, 7)));
  const auto window = [&](int64_t from, int64_t size) {
    const int64_t scaled = from * side / own;
    return AxisWindow{scaled, RoundedQuotient(scaled - size, 2), size};
  };
  return Resize(image, window(image.height(), height),
                window(image.width(), width), kBars);
}

absl::StatusOr<Pixels> Letterbox(const Pixels& image, int64_t height,
                                 int64_t width) {
  const bool fills_height = height * image.width() <= width * image.height();
  const auto window = [&](int64_t from, int64_t size) {
    const int64_t scaled = fills_height
                               ? InProportion(from, height, image.height())
                               : InProportion(from, width, image.width());
    return AxisWindow{scaled, -((size - scaled) / 2), size};
  };
  return Resize(image, window(image.height(), height),
                window(image.width(), width), kBars);
}

}  // namespace strider::model
