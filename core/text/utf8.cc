#include <bit>

#include "strider/core/text/text.h"

namespace strider {

Utf8Character TakeCharacter(std::string_view& text) {
  const auto take = [&](size_t size, std::optional<char32_t> code) {
    const Utf8Character character = {text.substr(0, size), code};
    text.remove_prefix(size);
    return character;
  };
  const auto lead = static_cast<unsigned char>(text[0]);
  const size_t size = std::countl_one(lead);
  if (size == 0) return take(1, lead);
  if (size == 1 || size > 4 || size > text.size()) return take(1, {});
  char32_t code = lead & (0x7F >> size);
  for (size_t i = 1; i < size; ++i) {
    if ((text[i] & 0xC0) != 0x80) return take(1, {});
    code = code << 6 | (text[i] & 0x3F);
  }
  constexpr char32_t kLeastOfSize[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  const bool valid =
      code >= kLeastOfSize[size] && code <= 0x10FFFF && !surrogate;
  return valid ? take(size, code) : take(1, {});
}

}  // namespace strider
