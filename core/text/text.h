// Users' text, which may be ill-formed UTF-8: made fit for a terminal, and laid
// out in aligned columns.

#ifndef STRIDER_CORE_TEXT_TEXT_H_
#define STRIDER_CORE_TEXT_TEXT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace strider {

enum class Escape {
  kBytes,       // Each becomes \xNN.
  kCodePoints,  // \xNN or \uNNNN, and U+FFFD for invalid UTF-8.
};

// `text` on one line and unable to command the terminal: control characters,
// changes of writing direction and invalid UTF-8 are escaped.
std::string TerminalSafe(std::string_view text, Escape escape = Escape::kBytes);

// The columns that a result of TerminalSafe() takes up: two for a Chinese
// character, none for a combining accent.
int64_t TerminalWidth(std::string_view text);

// A result of TerminalSafe(), or if that is wider than `width`, "..." and as
// much of its end as fits.
std::string TerminalTail(std::string_view text, int64_t width);

enum class Align { kLeft, kRight };

struct TextColumn {
  Align align = Align::kRight;
  std::vector<std::string> cells;  // Results of TerminalSafe(), the name first.
};

inline constexpr std::string_view kColumnGap = "  ";

// The lines of the names, a rule, the rows and, if `closed`, the rule again.
// The columns have equally many cells.
std::string AlignColumns(const std::vector<TextColumn>& columns,
                         bool closed = false);

struct Utf8Character {
  // Its bytes, or U+FFFD in place of one that is not UTF-8.
  std::string_view OrReplacement() const { return code ? bytes : "\uFFFD"; }

  std::string_view bytes;
  std::optional<char32_t> code;  // None for a byte that is not UTF-8.
};

// Removes the first character of `text`, which is not empty.
Utf8Character TakeCharacter(std::string_view& text);

}  // namespace strider

#endif  // STRIDER_CORE_TEXT_TEXT_H_
