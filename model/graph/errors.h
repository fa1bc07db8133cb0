// The errors of core/errors.h, and ways to put a file's text in them.

#ifndef STRIDER_MODEL_GRAPH_ERRORS_H_
#define STRIDER_MODEL_GRAPH_ERRORS_H_

#include <string>

#include "absl/strings/escaping.h"
#include "strider/core/errors.h"

namespace strider::model {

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

#endif  // STRIDER_MODEL_GRAPH_ERRORS_H_
