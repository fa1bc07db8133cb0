// How a camera was held: the values from 1 to 8 that EXIF and TIFF share.

#ifndef STRIDER_MODEL_QUANTIZE_PIXELS_ORIENTATION_H_
#define STRIDER_MODEL_QUANTIZE_PIXELS_ORIENTATION_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "strider/model/quantize/pixels/pixels.h"

namespace strider::model {

inline constexpr int kUpright = 1;

// What JPEG puts before EXIF data. Other formats may or may not.
inline constexpr std::string_view kExifPrefix("Exif\0\0", 6);

// kUpright if the data are damaged or say nothing of it.
int OrientationIn(std::string_view exif);

// As a viewer shows it. A value that has no meaning changes nothing.
absl::StatusOr<Pixels> TurnUpright(Pixels stored, int orientation);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_PIXELS_ORIENTATION_H_
