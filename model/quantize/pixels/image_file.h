// Files of JPEG, PNG, BMP, WebP and TIFF.

#ifndef STRIDER_MODEL_QUANTIZE_PIXELS_IMAGE_FILE_H_
#define STRIDER_MODEL_QUANTIZE_PIXELS_IMAGE_FILE_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "strider/model/quantize/pixels/pixels.h"

namespace strider::model {

inline constexpr char kImageFormats[] = "JPEG, PNG, BMP, WebP or TIFF";

bool IsNamedAsImage(std::string_view path);

// By its first bytes or its name, so that a failed download is not passed over.
bool IsImage(const std::string& path);

// In RGB, turned upright and without alpha. Its first bytes tell its format.
absl::StatusOr<Pixels> ReadImage(const std::string& path);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_PIXELS_IMAGE_FILE_H_
