#include <csetjmp>
#include <cstdio>
// After <cstdio>, which it takes for granted.
#include <jpeglib.h>
// After <jpeglib.h>, likewise.
#include <jerror.h>

#include <algorithm>
#include <vector>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/quantize/pixels/decoders.h"
#include "strider/model/quantize/pixels/orientation.h"

namespace strider::model {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;

class JpegDecoder {
 public:
  JpegDecoder() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = Fail;
    errors_.emit_message = Warn;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&info_); }

  absl::StatusOr<Pixels> Decode(std::string_view file) {
    STRIDER_RETURN_IF_ERROR(Try([&] {
      jpeg_create_decompress(&info_);
      jpeg_mem_src(&info_, reinterpret_cast<const uint8_t*>(file.data()),
                   file.size());
      jpeg_save_markers(&info_, kExifMarker, 0xFFFF);
      jpeg_read_header(&info_, TRUE);
    }));
    STRIDER_ASSIGN_OR_RETURN(
        Pixels pixels,
        Pixels::Allocate(info_.image_height, info_.image_width, 3));
    const bool inks = info_.out_color_space == JCS_CMYK;
    if (!inks) info_.out_color_space = JCS_RGB;
    std::vector<uint8_t> cmyk(inks ? 4 * pixels.width() : 0);
    STRIDER_RETURN_IF_ERROR(Try([&] {
      jpeg_start_decompress(&info_);
      for (int64_t y = 0; y < pixels.height(); ++y) {
        uint8_t* row = inks ? cmyk.data() : pixels.at(y, 0);
        jpeg_read_scanlines(&info_, &row, 1);
        InksToRgb(cmyk, pixels.at(y, 0));
      }
    }));
    return TurnUpright(std::move(pixels), Orientation());
  }

 private:
  // libjpeg converts CMYK to nothing else. Files hold it inverted, as Adobe's
  // programs write it.
  static void InksToRgb(const std::vector<uint8_t>& cmyk, uint8_t* rgb) {
    for (size_t i = 0; i < cmyk.size(); i += 4) {
      for (int c = 0; c < 3; ++c) {
        *rgb++ = (cmyk[i + c] * cmyk[i + 3] + 127) / 255;
      }
    }
  }

  static void Fail(j_common_ptr info) {
    std::longjmp(static_cast<JpegDecoder*>(info->client_data)->failure_, 1);
  }

  // After these warnings libjpeg would make up the pixels that it lacks.
  static void Warn(j_common_ptr info, int /*level*/) {
    constexpr int kLosses[] = {JWRN_JPEG_EOF, JWRN_HIT_MARKER, JWRN_MUST_RESYNC,
                               JWRN_HUFF_BAD_CODE, JWRN_ARITH_BAD_CODE};
    if (std::ranges::count(kLosses, info->err->msg_code) > 0) Fail(info);
  }

  // An error jumps out of `calls`, which must hold nothing with a destructor.
  template <typename Calls>
  absl::Status Try(Calls calls) {
    if (setjmp(failure_) == 0) {
      calls();
      return absl::OkStatus();
    }
    if (errors_.msg_code == JWRN_JPEG_EOF) return Invalid(kTruncatedImage);
    char message[JMSG_LENGTH_MAX];
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info_), message);
    return Invalid(message);
  }

  int Orientation() const {
    for (auto* at = info_.marker_list; at != nullptr; at = at->next) {
      const std::string_view data(reinterpret_cast<const char*>(at->data),
                                  at->data_length);
      if (data.starts_with(kExifPrefix)) return OrientationIn(data);
    }
    return kUpright;
  }

  jpeg_decompress_struct info_ = {};
  jpeg_error_mgr errors_ = {};
  std::jmp_buf failure_ = {};
};

}  // namespace

absl::StatusOr<Pixels> DecodeJpeg(std::string_view file) {
  return JpegDecoder().Decode(file);
}

}  // namespace strider::model
