#include <png.h>

#include <csetjmp>
#include <string>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/quantize/pixels/decoders.h"
#include "strider/model/quantize/pixels/orientation.h"

namespace strider::model {
namespace {

// libpng's simplified interface would apply gamma, which Pillow and OpenCV do
// not, and hides EXIF data.
class PngDecoder {
 public:
  explicit PngDecoder(std::string_view file) : rest_(file) {}
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  absl::StatusOr<Pixels> Decode() {
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, Fail,
                                  [](png_structp, const char*) {});
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) return absl::ResourceExhaustedError("out of memory");
    STRIDER_RETURN_IF_ERROR(Try([&] {
      png_set_read_fn(png_, this, Read);
      // Pixels has a limit of its own, with a better message.
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      png_read_info(png_, info_);
    }));
    STRIDER_ASSIGN_OR_RETURN(
        Pixels pixels, Pixels::Allocate(png_get_image_height(png_, info_),
                                        png_get_image_width(png_, info_), 3));
    STRIDER_RETURN_IF_ERROR(Try([&] {
      png_set_expand(png_);
      png_set_strip_16(png_);
      png_set_strip_alpha(png_);
      png_set_gray_to_rgb(png_);
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      for (int64_t i = 0; i < passes * pixels.height(); ++i) {
        png_read_row(png_, pixels.at(i % pixels.height(), 0), nullptr);
      }
      png_read_end(png_, info_);
    }));
    return TurnUpright(std::move(pixels), Orientation());
  }

 private:
  static void Fail(png_structp png, const char* message) {
    static_cast<PngDecoder*>(png_get_error_ptr(png))->error_ = message;
    png_longjmp(png, 1);
  }

  static void Read(png_structp png, png_bytep to, size_t size) {
    auto& rest = static_cast<PngDecoder*>(png_get_io_ptr(png))->rest_;
    if (size > rest.size()) png_error(png, kTruncatedImage);
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(to), size));
  }

  // An error jumps out of `calls`, which must hold nothing with a destructor.
  template <typename Calls>
  absl::Status Try(Calls calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) return Invalid(error_);
    calls();
    return absl::OkStatus();
  }

  int Orientation() const {
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &size, &exif) == 0) return kUpright;
    return OrientationIn({reinterpret_cast<const char*>(exif), size});
  }

  std::string_view rest_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  std::string error_;
};

}  // namespace

absl::StatusOr<Pixels> DecodePng(std::string_view file) {
  return PngDecoder(file).Decode();
}

}  // namespace strider::model
