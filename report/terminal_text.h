// Users' text, made fit for a terminal.

#ifndef STRIDER_REPORT_TERMINAL_TEXT_H_
#define STRIDER_REPORT_TERMINAL_TEXT_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace strider {

// `text` on one line and unable to command the terminal: each byte of a control
// character, a change of writing direction or invalid UTF-8 becomes \xNN.
std::string TerminalSafe(std::string_view text);

// The columns that a result of TerminalSafe() takes up: two for a Chinese
// character, none for a combining accent.
int64_t TerminalWidth(std::string_view text);

// A result of TerminalSafe(), or if that is wider than `width`, "..." and as
// much of its end as fits.
std::string TerminalTail(std::string_view text, int64_t width);

}  // namespace strider

#endif  // STRIDER_REPORT_TERMINAL_TEXT_H_
