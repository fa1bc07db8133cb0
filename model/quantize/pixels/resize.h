// Bilinear scaling with antialiasing, in Pillow's arithmetic: that is what
// torchvision's Resize does to an image.

#ifndef STRIDER_MODEL_QUANTIZE_PIXELS_RESIZE_H_
#define STRIDER_MODEL_QUANTIZE_PIXELS_RESIZE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "strider/model/quantize/pixels/pixels.h"

namespace strider::model {

// What becomes of one axis: it is scaled to `scaled` pixels, of which `size`
// are kept from `first` on. That window may reach beyond either end.
struct AxisWindow {
  int64_t scaled;
  int64_t first;
  int64_t size;
};

// What lies outside the image is `padding`. Only the window is computed, so the
// scaled image may be of any size.
absl::StatusOr<Pixels> Resize(const Pixels& image, const AxisWindow& rows,
                              const AxisWindow& columns, uint8_t padding);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_PIXELS_RESIZE_H_
