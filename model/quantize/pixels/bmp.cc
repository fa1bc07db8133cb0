#include <algorithm>
#include <cstdlib>
#include <memory>

#include "stb/stb_image.h"
#include "strider/core/arithmetic.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/quantize/pixels/decoders.h"

namespace strider::model {
namespace {

// A little-endian number of the headers.
int64_t Field(std::string_view file, int at, int size) {
  uint32_t value = 0;
  file.copy(reinterpret_cast<char*>(&value), size, at);
  return value;
}

}  // namespace

absl::StatusOr<Pixels> DecodeBmp(std::string_view file) {
  if (file.size() < 30) return Invalid(kTruncatedImage);
  const auto* bytes = reinterpret_cast<const stbi_uc*>(file.data());
  const int size = static_cast<int>(file.size());
  int width = 0;
  int height = 0;
  if (stbi_info_from_memory(bytes, size, &width, &height, nullptr) == 0) {
    return Invalid("it is damaged, or a compressed kind of BMP");
  }
  // The height is negative if the top row comes first.
  STRIDER_ASSIGN_OR_RETURN(
      Pixels pixels, Pixels::Allocate(std::abs(int64_t{height}), width, 3));

  // stb_image takes whatever is missing for black.
  const bool is_os2 = Field(file, 14, 4) == 12;
  const int64_t row_bits = width * Field(file, is_os2 ? 24 : 28, 2);
  const int64_t end = Field(file, 10, 4) +
                      (pixels.height() - 1) * 4 * CeilDiv(row_bits, 32) +
                      CeilDiv(row_bits, 8);
  if (end > size) return Invalid(kTruncatedImage);

  const std::unique_ptr<stbi_uc, void (*)(void*)> rgb(
      stbi_load_from_memory(bytes, size, &width, &height, nullptr, 3),
      stbi_image_free);
  if (!rgb) return Invalid(stbi_failure_reason());
  std::copy_n(rgb.get(), 3 * pixels.height() * pixels.width(), pixels.at(0, 0));
  return pixels;
}

}  // namespace strider::model
