// An image in memory.

#ifndef STRIDER_MODEL_QUANTIZE_PIXELS_PIXELS_H_
#define STRIDER_MODEL_QUANTIZE_PIXELS_PIXELS_H_

#include <cstdint>
#include <utility>

#include "absl/status/statusor.h"
#include "strider/core/tensor.h"

namespace strider::model {

// Bytes from the top left, with the channels of a pixel side by side.
class Pixels {
 public:
  // Uninitialized. Refuses an image of no pixels, or of more than 2^27.
  static absl::StatusOr<Pixels> Allocate(int64_t height, int64_t width,
                                         int64_t channels);

  int64_t height() const { return bytes_.shape()[0]; }
  int64_t width() const { return bytes_.shape()[1]; }
  int64_t channels() const { return bytes_.shape()[2]; }

  uint8_t* at(int64_t y, int64_t x) {
    return bytes_.data<uint8_t>() + (y * width() + x) * channels();
  }
  const uint8_t* at(int64_t y, int64_t x) const {
    return bytes_.data<uint8_t>() + (y * width() + x) * channels();
  }

 private:
  explicit Pixels(Tensor bytes) : bytes_(std::move(bytes)) {}

  Tensor bytes_;
};

// The luma of an RGB image, as by Pillow's convert("L").
absl::StatusOr<Pixels> ToGrey(const Pixels& rgb);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_PIXELS_PIXELS_H_
