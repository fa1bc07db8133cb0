// The flags that say how an image becomes a model's input.

#ifndef STRIDER_CLI_COMMON_IMAGE_FLAGS_H_
#define STRIDER_CLI_COMMON_IMAGE_FLAGS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/cli/common/command.h"
#include "strider/model/quantize/sample_files.h"

namespace strider::cli {

// As typed. A string is empty if its flag was not given.
struct ImageFlags {
  bool any() const {
    return !size.empty() || !fit.empty() || resize || !mean.empty() ||
           !std.empty() || bgr;
  }

  std::string size;
  std::string fit;
  std::optional<int> resize;
  std::vector<std::string> mean;  // Each a list with commas.
  std::vector<std::string> std;
  bool bgr = false;
};

void AddImageFlags(CLI::App& app, ImageFlags& flags);

// All but the shape, which each command takes in its own way.
absl::StatusOr<model::ImageOptions> ImageOptionsOf(const ImageFlags& flags);

// What OpenModel() takes for such images.
std::vector<Shape> ShapesForBuiltIn(const model::ImageOptions& options);

}  // namespace strider::cli

#endif  // STRIDER_CLI_COMMON_IMAGE_FLAGS_H_
