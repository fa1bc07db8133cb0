// Short ways to make errors. The parts of a message are what absl::StrCat()
// takes, a DType, or anything with a ToString(), such as a Shape.

#ifndef STRIDER_CORE_ERRORS_H_
#define STRIDER_CORE_ERRORS_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace strider {

template <typename Part>
decltype(auto) MessagePart(const Part& part) {
  if constexpr (requires { part.ToString(); }) {
    return part.ToString();
  } else if constexpr (requires { DTypeName(part); }) {
    return DTypeName(part);
  } else {
    return part;
  }
}

// The request or its data is wrong.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(MessagePart(parts)...));
}

// The request may be right, but Strider lacks what it needs.
template <typename... Parts>
absl::Status Unsupported(const Parts&... parts) {
  return absl::UnimplementedError(absl::StrCat(MessagePart(parts)...));
}

// "place: message", or OK.
inline absl::Status At(const std::string& place, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(place, ": ", status.message())};
}

// NaN passes neither of these. An option that is not set passes.
template <typename T>
absl::Status CheckAtLeast(const char* name, T value, int min) {
  if (value >= min) return absl::OkStatus();
  return Invalid(name, " is ", value, " but must be at least ", min);
}
template <typename T>
absl::Status CheckAtLeast(const char* name, std::optional<T> value, int min) {
  return value ? CheckAtLeast(name, *value, min) : absl::OkStatus();
}
template <typename T, typename Min, typename Max>
absl::Status CheckRange(const char* name, T value, Min min, Max max) {
  if (value >= min && value <= max) return absl::OkStatus();
  return Invalid(name, " is ", value, " but must be from ", min, " to ", max);
}

}  // namespace strider

#endif  // STRIDER_CORE_ERRORS_H_
