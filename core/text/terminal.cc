#include <clocale>
#include <cwchar>

#include "absl/strings/str_format.h"
#include "strider/core/text/text.h"

namespace strider {
namespace {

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

std::string TerminalSafe(std::string_view text, Escape escape) {
  std::string safe;
  while (!text.empty()) {
    const Utf8Character character = TakeCharacter(text);
    const std::optional<uint32_t> code = character.code;
    if (code ? IsHarmless(*code) : escape == Escape::kCodePoints) {
      safe += character.OrReplacement();
    } else if (code && escape == Escape::kCodePoints) {
      safe += *code <= 0xFF ? absl::StrFormat("\\x%02x", *code)
                            : absl::StrFormat("\\u%04x", *code);
    } else {
      for (const unsigned char byte : character.bytes) {
        absl::StrAppendFormat(&safe, "\\x%02x", byte);
      }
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
