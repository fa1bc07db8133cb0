// Short ways to make the errors of this library.

#ifndef STRIDER_MODEL_ERRORS_H_
#define STRIDER_MODEL_ERRORS_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace strider::model {

// The model or the request is wrong.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// The model may be right, but Strider lacks what it needs.
template <typename... Parts>
absl::Status Unsupported(const Parts&... parts) {
  return absl::UnimplementedError(absl::StrCat(parts...));
}

// "place: message", or OK.
inline absl::Status At(const std::string& place, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(place, ": ", status.message())};
}

// Text from a file, such that a message with it stays one readable line.
inline std::string Printable(const std::string& text) {
  constexpr size_t kLongest = 200;
  return absl::Utf8SafeCEscape(text.substr(0, kLongest)) +
         (text.size() > kLongest ? "..." : "");
}

inline std::string Quoted(const std::string& name) {
  return "'" + Printable(name) + "'";
}

}  // namespace strider::model

#endif  // STRIDER_MODEL_ERRORS_H_
