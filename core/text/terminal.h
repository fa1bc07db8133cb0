// Users' text, made fit for a terminal.

#ifndef STRIDER_CORE_TEXT_TERMINAL_H_
#define STRIDER_CORE_TEXT_TERMINAL_H_

#include <cstdint>
#include <string>
#include <string_view>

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

}  // namespace strider

#endif  // STRIDER_CORE_TEXT_TERMINAL_H_
