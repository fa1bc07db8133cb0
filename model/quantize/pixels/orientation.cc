#include "strider/model/quantize/pixels/orientation.h"

#include <algorithm>

#include "strider/core/status_macros.h"

namespace strider::model {

// The data are a TIFF directory. For this one tag, libexif would put the LGPL
// on every program that is linked statically.
int OrientationIn(std::string_view exif) {
  if (exif.starts_with(kExifPrefix)) exif.remove_prefix(kExifPrefix.size());
  const bool big_endian = exif.starts_with("MM");
  const auto number = [&](size_t at, size_t bytes) {
    size_t value = 0;
    for (size_t i = 0; i < bytes && at + bytes <= exif.size(); ++i) {
      value = value << 8 |
              static_cast<uint8_t>(exif[at + (big_endian ? i : bytes - 1 - i)]);
    }
    return value;
  };
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kLongType = 4;  // Some programs write it in place of short.
  const size_t directory = number(4, 4);
  for (size_t i = 0; i < number(directory, 2); ++i) {
    const size_t entry = directory + 2 + 12 * i;  // Tag, type, count and value.
    if (number(entry, 2) != kOrientationTag) continue;
    return static_cast<int>(
        number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2));
  }
  return kUpright;
}

absl::StatusOr<Pixels> TurnUpright(Pixels stored, int orientation) {
  if (orientation <= kUpright || orientation > 8) return stored;
  // Each four start at the top left, top right, bottom right and bottom left,
  // and the second four are transposed first.
  const bool transposed = orientation > 4;
  const int corner = (orientation - 1) % 4;
  const bool from_right = corner == 1 || corner == 2;
  const bool from_bottom = corner >= 2;
  const int64_t height = transposed ? stored.width() : stored.height();
  const int64_t width = transposed ? stored.height() : stored.width();
  STRIDER_ASSIGN_OR_RETURN(Pixels upright,
                           Pixels::Allocate(height, width, stored.channels()));
  uint8_t* to = upright.at(0, 0);
  for (int64_t y = 0; y < height; ++y) {
    const int64_t row = from_bottom ? height - 1 - y : y;
    for (int64_t x = 0; x < width; ++x) {
      const int64_t column = from_right ? width - 1 - x : x;
      to = std::copy_n(
          transposed ? stored.at(column, row) : stored.at(row, column),
          stored.channels(), to);
    }
  }
  return upright;
}

}  // namespace strider::model
