#ifndef STRIDER_CLI_COMMON_SHAPE_FLAG_H_
#define STRIDER_CLI_COMMON_SHAPE_FLAG_H_

#include <string>

#include "absl/status/statusor.h"
#include "strider/core/shape.h"

namespace strider::cli {

// "1x3x224x224" or "(1, 3, 224, 224)", also in square brackets or none.
absl::StatusOr<Shape> ParseShape(const std::string& text);

}  // namespace strider::cli

#endif  // STRIDER_CLI_COMMON_SHAPE_FLAG_H_
