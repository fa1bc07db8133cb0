// One function a format, each around its library. They take a whole file and
// give RGB, turned upright and without alpha. They print nothing: what is wrong
// with the file is their error.

#ifndef STRIDER_MODEL_QUANTIZE_PIXELS_DECODERS_H_
#define STRIDER_MODEL_QUANTIZE_PIXELS_DECODERS_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "strider/model/quantize/pixels/pixels.h"

namespace strider::model {

inline constexpr char kTruncatedImage[] = "it is truncated";

absl::StatusOr<Pixels> DecodeBmp(std::string_view file);
absl::StatusOr<Pixels> DecodeJpeg(std::string_view file);
absl::StatusOr<Pixels> DecodePng(std::string_view file);
absl::StatusOr<Pixels> DecodeTiff(std::string_view file);  // Its first page.
absl::StatusOr<Pixels> DecodeWebp(std::string_view file);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_PIXELS_DECODERS_H_
