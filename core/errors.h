// Short ways to make errors.

#ifndef STRIDER_CORE_ERRORS_H_
#define STRIDER_CORE_ERRORS_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace strider {

// The request or its data is wrong.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// The request may be right, but Strider lacks what it needs.
template <typename... Parts>
absl::Status Unsupported(const Parts&... parts) {
  return absl::UnimplementedError(absl::StrCat(parts...));
}

// "place: message", or OK.
inline absl::Status At(const std::string& place, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(place, ": ", status.message())};
}

}  // namespace strider

#endif  // STRIDER_CORE_ERRORS_H_
