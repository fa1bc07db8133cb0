#include "strider/model/quantize/pixels/image_file.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>

#include "absl/strings/match.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/quantize/pixels/decoders.h"

namespace strider::model {
namespace {

using std::string_view_literals::operator""sv;

struct Format {
  std::string_view start;  // '?' stands for any byte.
  absl::StatusOr<Pixels> (*decode)(std::string_view file);
};

constexpr Format kFormats[] = {
    {"\xFF\xD8\xFF", DecodeJpeg},
    {"\x89PNG", DecodePng},
    // Up to the size of its header, since a text may start with "BM" too.
    {"BM?????????????\0\0\0"sv, DecodeBmp},
    {"RIFF????WEBP", DecodeWebp},
    {"II*\0"sv, DecodeTiff},
    {"MM\0*"sv, DecodeTiff},
    {"II+\0"sv, DecodeTiff},
    {"MM\0+"sv, DecodeTiff},
};
constexpr int64_t kLongestStart = 18;

constexpr const char* kExtensions[] = {".jpg", ".jpeg", ".jfif", ".png",
                                       ".bmp", ".webp", ".tif",  ".tiff"};

const Format* FormatOf(std::string_view file) {
  for (const Format& format : kFormats) {
    if (std::ranges::equal(format.start, file.substr(0, format.start.size()),
                           [](char a, char b) { return a == '?' || a == b; })) {
      return &format;
    }
  }
  return nullptr;
}

absl::StatusOr<Pixels> Decode(const std::string& path) {
  constexpr uintmax_t kMostBytes = 1 << 30;
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), "reading failed");
  if (size == 0) return Invalid("it is empty");
  if (size > kMostBytes) {
    return Invalid("it has ", size, " bytes but the limit is ", kMostBytes);
  }
  std::string file(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(file.data(), size)) {
    return absl::ErrnoToStatus(errno != 0 ? errno : EIO, "reading failed");
  }
  const Format* format = FormatOf(file);
  if (format == nullptr) return Invalid("it is not ", kImageFormats);
  return format->decode(file);
}

}  // namespace

bool IsNamedAsImage(std::string_view path) {
  return std::ranges::any_of(kExtensions, [&](const char* extension) {
    return absl::EndsWithIgnoreCase({path.data(), path.size()}, extension);
  });
}

bool IsImage(const std::string& path) {
  if (IsNamedAsImage(path)) return true;
  std::ifstream file(path, std::ios::binary);
  std::string start(kLongestStart, '\0');
  start.resize(file.read(start.data(), kLongestStart).gcount());
  return FormatOf(start) != nullptr;
}

absl::StatusOr<Pixels> ReadImage(const std::string& path) {
  absl::StatusOr<Pixels> pixels = Decode(path);
  STRIDER_RETURN_IF_ERROR(At("cannot decode " + path, pixels.status()));
  return pixels;
}

}  // namespace strider::model
