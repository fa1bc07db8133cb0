#include "strider/cli/common/image_flags.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "strider/cli/common/shape_flag.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::cli {
namespace {

// Takes "0.5,0.4", "0.5 0.4" and Python's "[0.5, 0.4]".
absl::StatusOr<std::vector<float>> ParseNumbers(
    const char* flag, const std::vector<std::string>& lists) {
  std::vector<float> numbers;
  for (const std::string& list : lists) {
    for (const absl::string_view item :
         absl::StrSplit(list, absl::ByAnyChar(", ()[]"), absl::SkipEmpty())) {
      if (absl::SimpleAtof(item, &numbers.emplace_back())) continue;
      return Invalid(flag, " has '", item,
                     "' but must be numbers, like 0.485,0.456,0.406");
    }
  }
  if (numbers.empty() && !lists.empty()) return Invalid(flag, " has no number");
  return numbers;
}

absl::StatusOr<model::ImageFit> ParseFit(const std::string& name) {
  if (name == "crop") return model::ImageFit::kCrop;
  if (name == "letterbox") return model::ImageFit::kLetterbox;
  if (name == "stretch") return model::ImageFit::kStretch;
  return Invalid("--fit is '", name,
                 "' but must be crop, letterbox or stretch");
}

absl::StatusOr<Size2d> ParseSize(const std::string& text) {
  const absl::StatusOr<Shape> sides = ParseShape(text);
  if (sides.ok() && (sides->rank() == 1 || sides->rank() == 2))
    return Size2d{sides->dims().front(), sides->dims().back()};
  return Invalid("--size is '", text,
                 "' but must be a height and a width, like 480x640");
}

}  // namespace

void AddImageFlags(CLI::App& app, ImageFlags& flags) {
  AddOption(app, "--size", &flags.size, "HxW",
            "The size of images, if the model leaves it open");
  AddOption(app, "--fit", &flags.fit, "HOW",
            "crop|letterbox|stretch an image to the input (default crop)",
            {.any_case = true});
  AddOption(app, "--resize", &flags.resize, "N",
            "An image's shorter side before its centre is cut out\n"
            "(default 256 for an input of 224)");
  AddOption(app, "--mean", &flags.mean, "R,G,B",
            "Taken off pixels from 0 to 1 (default ImageNet's)");
  AddOption(app, "--std", &flags.std, "R,G,B",
            "Then divides them (default ImageNet's)");
  AddFlag(app, "--bgr", flags.bgr,
          "The model takes blue first; --mean and --std stay R,G,B");
}

absl::StatusOr<model::ImageOptions> ImageOptionsOf(const ImageFlags& flags) {
  model::ImageOptions options = {.resize = flags.resize, .bgr = flags.bgr};
  if (!flags.size.empty()) {
    STRIDER_ASSIGN_OR_RETURN(options.size, ParseSize(flags.size));
  }
  if (!flags.fit.empty()) {
    STRIDER_ASSIGN_OR_RETURN(options.fit, ParseFit(flags.fit));
  }
  STRIDER_ASSIGN_OR_RETURN(options.mean, ParseNumbers("--mean", flags.mean));
  STRIDER_ASSIGN_OR_RETURN(options.std, ParseNumbers("--std", flags.std));
  return options;
}

std::vector<Shape> ShapesForBuiltIn(const model::ImageOptions& options) {
  if (options.size) return {{1, 3, options.size->height, options.size->width}};
  if (options.shape) return {*options.shape};
  return {};
}

}  // namespace strider::cli
