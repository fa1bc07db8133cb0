// Reads UTF-8 that may be ill-formed.

#ifndef STRIDER_CORE_TEXT_UTF8_H_
#define STRIDER_CORE_TEXT_UTF8_H_

#include <optional>
#include <string_view>

namespace strider {

struct Utf8Character {
  // Its bytes, or U+FFFD in place of one that is not UTF-8.
  std::string_view OrReplacement() const { return code ? bytes : "\uFFFD"; }

  std::string_view bytes;
  std::optional<char32_t> code;  // None for a byte that is not UTF-8.
};

// Removes the first character of `text`, which is not empty.
Utf8Character TakeCharacter(std::string_view& text);

}  // namespace strider

#endif  // STRIDER_CORE_TEXT_UTF8_H_
