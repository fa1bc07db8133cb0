#include "strider/model/quantize/pixels/pixels.h"

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::model {

absl::StatusOr<Pixels> Pixels::Allocate(int64_t height, int64_t width,
                                        int64_t channels) {
  constexpr int64_t kMost = 1 << 27;
  if (height < 1 || width < 1 || height > kMost / width) {
    return Invalid("it is ", width, " pixels wide and ", height,
                   " high but must have from 1 to ", kMost, " pixels");
  }
  STRIDER_ASSIGN_OR_RETURN(
      Tensor bytes, Tensor::Allocate(DType::kUInt8, {height, width, channels}));
  return Pixels(std::move(bytes));
}

absl::StatusOr<Pixels> ToGrey(const Pixels& rgb) {
  STRIDER_ASSIGN_OR_RETURN(Pixels grey,
                           Pixels::Allocate(rgb.height(), rgb.width(), 1));
  const uint8_t* from = rgb.at(0, 0);
  uint8_t* to = grey.at(0, 0);
  for (int64_t left = rgb.height() * rgb.width(); left > 0; --left, from += 3) {
    // The weights of ITU-R BT.601, times 2^16.
    *to++ = (19595 * from[0] + 38470 * from[1] + 7471 * from[2] + 32768) >> 16;
  }
  return grey;
}

}  // namespace strider::model
