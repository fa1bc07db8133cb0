// Parses JSON that anyone may have written, in linear time and within limits.
// An object that has a key twice is an error, since one value would be lost.

#ifndef STRIDER_CORE_IO_JSON_INPUT_H_
#define STRIDER_CORE_IO_JSON_INPUT_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "nlohmann/json.hpp"

namespace strider::internal {

// An error speaks of "it", for the caller to put a name before.
absl::StatusOr<nlohmann::json> ParseJson(std::string_view text);

// The same for a file or a pipe.
absl::StatusOr<nlohmann::json> ReadJson(const std::string& path);

}  // namespace strider::internal

#endif  // STRIDER_CORE_IO_JSON_INPUT_H_
