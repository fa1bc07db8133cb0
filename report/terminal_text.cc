#include "strider/report/terminal_text.h"

#include <bit>
#include <clocale>
#include <cwchar>
#include <optional>

#include "absl/strings/str_cat.h"

namespace strider {
namespace {

struct Character {
  std::string_view bytes;
  std::optional<char32_t> code;  // None for a byte that is not UTF-8.
};

// Removes the first character of `text`, which is not empty.
Character TakeCharacter(std::string_view& text) {
  const auto take = [&](size_t size, std::optional<char32_t> code) {
    const Character character = {text.substr(0, size), code};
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

bool IsHarmless(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7F && code <= 0x9F);
  const bool breaks_or_reorders =
      (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return !control && !breaks_or_reorders;
}

// The C library knows Unicode's widths, but tells them only in a UTF-8 locale.
// Without one, and for what it does not know, one column is the best guess.
int Width(char32_t code) {
  if (code < 0x80) return 1;
  static locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (utf8 == nullptr) return 1;
  locale_t previous = uselocale(utf8);
  const int width = wcwidth(static_cast<wchar_t>(code));
  uselocale(previous);
  return width < 0 ? 1 : width;
}

}  // namespace

std::string TerminalSafe(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const Character character = TakeCharacter(text);
    if (character.code && IsHarmless(*character.code)) {
      safe += character.bytes;
      continue;
    }
    for (const unsigned char byte : character.bytes) {
      absl::StrAppend(&safe, "\\x", absl::Hex(byte, absl::kZeroPad2));
    }
  }
  return safe;
}

int64_t TerminalWidth(std::string_view text) {
  int64_t width = 0;
  while (!text.empty()) width += Width(TakeCharacter(text).code.value_or('?'));
  return width;
}

std::string TerminalTail(std::string_view text, int64_t width) {
  int64_t excess = TerminalWidth(text) - width;
  if (excess <= 0) return std::string(text);
  const std::string dots = "...";
  for (excess += std::ssize(dots); excess > 0 && !text.empty();) {
    excess -= Width(TakeCharacter(text).code.value_or('?'));
  }
  return dots + std::string(text);
}

}  // namespace strider
