#include <tiffio.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <memory>
#include <string>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/quantize/pixels/decoders.h"
#include "strider/model/quantize/pixels/orientation.h"

// Keeps libtiff's JBIG codec, for faxes, out of a static link: it would bring
// in JBIG-KIT, which is under the GPL. A shared libtiff does not see this.
extern "C" [[gnu::weak, gnu::visibility("hidden")]] int TIFFInitJBIG(
    TIFF* /*tiff*/, int /*scheme*/) {
  return 0;
}

namespace strider::model {
namespace {

// The file, as libtiff calls for it, and the last thing that went wrong.
struct TiffSource {
  static TiffSource& Of(void* self) { return *static_cast<TiffSource*>(self); }

  static tmsize_t Read(void* self, void* to, tmsize_t size) {
    TiffSource& source = Of(self);
    const size_t count = source.file.copy(
        static_cast<char*>(to), size, std::min(source.at, source.file.size()));
    source.at += count;
    if (std::cmp_less(count, size)) source.ran_out = true;
    return static_cast<tmsize_t>(count);
  }

  static toff_t Seek(void* self, toff_t offset, int whence) {
    TiffSource& source = Of(self);
    return source.at = offset + (whence == SEEK_CUR   ? source.at
                                 : whence == SEEK_END ? source.file.size()
                                                      : 0);
  }

  static toff_t Size(void* self) { return Of(self).file.size(); }

  // Returning 1 keeps a message from the handler that prints it.
  static int Fail(TIFF*, void* self, const char*, const char* format,
                  va_list values) {
    char message[200];
    std::vsnprintf(message, sizeof(message), format, values);
    Of(self).error = message;
    return 1;
  }
  static int Warn(TIFF*, void*, const char*, const char*, va_list) { return 1; }

  absl::Status Failure() const {
    return Invalid(ran_out ? kTruncatedImage : error);
  }

  std::string_view file;
  size_t at = 0;
  bool ran_out = false;
  std::string error = "its TIFF data are damaged";
};

using Tiff = std::unique_ptr<TIFF, void (*)(TIFF*)>;

Tiff Open(TiffSource& source) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) return {nullptr, TIFFClose};
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), TiffSource::Fail, &source);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), TiffSource::Warn,
                                       nullptr);
  // A small image may declare huge tiles.
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), 1 << 30);
  const auto write = [](void*, void*, tmsize_t) { return tmsize_t{0}; };
  const auto close = [](void*) { return 0; };
  return {TIFFClientOpenExt("TIFF", "r", &source, TiffSource::Read, write,
                            TiffSource::Seek, close, TiffSource::Size, nullptr,
                            nullptr, options.get()),
          TIFFClose};
}

// libtiff multiplies colours by alpha unless it believes that they have been.
void KeepColours(TIFF* tiff) {
  uint16_t count = 0;
  const uint16_t* kinds = nullptr;
  TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
  const uint16_t multiplied = EXTRASAMPLE_ASSOCALPHA;
  if (count == 1) TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &multiplied);
}

}  // namespace

absl::StatusOr<Pixels> DecodeTiff(std::string_view file) {
  TiffSource source = {.file = file};
  const Tiff tiff = Open(source);
  if (!tiff) return source.Failure();
  uint32_t height = 0;
  uint32_t width = 0;
  uint16_t orientation = kUpright;
  TIFFGetField(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
  TIFFGetField(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
  TIFFGetField(tiff.get(), TIFFTAG_ORIENTATION, &orientation);
  STRIDER_ASSIGN_OR_RETURN(Pixels rgba, Pixels::Allocate(height, width, 4));
  KeepColours(tiff.get());
  // libtiff can flip but not transpose, so it is asked for the rows as stored.
  if (TIFFReadRGBAImageOriented(tiff.get(), width, height,
                                reinterpret_cast<uint32_t*>(rgba.at(0, 0)),
                                orientation, /*stop_on_error=*/1) == 0) {
    return source.Failure();
  }
  STRIDER_ASSIGN_OR_RETURN(Pixels rgb, Pixels::Allocate(height, width, 3));
  const uint8_t* from = rgba.at(0, 0);
  uint8_t* to = rgb.at(0, 0);
  for (int64_t left = int64_t{height} * width; left > 0; --left, from += 4) {
    to = std::copy_n(from, 3, to);
  }
  return TurnUpright(std::move(rgb), orientation);
}

}  // namespace strider::model
