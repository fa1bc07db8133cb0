// The ways to bring an image to another size, rounded as in the libraries that
// networks are trained with.

#ifndef STRIDER_MODEL_QUANTIZE_PIXELS_FIT_H_
#define STRIDER_MODEL_QUANTIZE_PIXELS_FIT_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "strider/model/quantize/pixels/pixels.h"

namespace strider::model {

// torchvision's Resize((height, width)).
absl::StatusOr<Pixels> Stretch(const Pixels& image, int64_t height,
                               int64_t width);

// torchvision's Resize(shorter).
absl::StatusOr<Pixels> ScaleShorterSide(const Pixels& image, int64_t shorter);

// That, and then CenterCrop((height, width)). `shorter` is raised until the
// image covers the crop. By default it is 8/7 of that, as 256 is of 224.
absl::StatusOr<Pixels> CropCentre(const Pixels& image, int64_t height,
                                  int64_t width,
                                  std::optional<int64_t> shorter);

// As large as fits, centred on a level of 114, as for YOLO.
absl::StatusOr<Pixels> Letterbox(const Pixels& image, int64_t height,
                                 int64_t width);

// side * to / from, rounded, but at least 1.
int64_t InProportion(int64_t side, int64_t to, int64_t from);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_PIXELS_FIT_H_
