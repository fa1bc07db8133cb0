// The terminal, where there is one.

#ifndef STRIDER_CLI_COMMON_TERMINAL_H_
#define STRIDER_CLI_COMMON_TERMINAL_H_

#include <cstdint>
#include <optional>
#include <string>

namespace strider::cli {

// $COLUMNS, or else the width of the terminal that `descriptor` writes to.
std::optional<int64_t> TerminalColumns(int descriptor);

// One line on standard error that is rewritten as work goes on, and erased at
// the end. It shows nothing unless that is a terminal.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { Show(""); }

  void Show(const std::string& text);

 private:
  const bool on_terminal_;
  int64_t shown_width_ = 0;
};

}  // namespace strider::cli

#endif  // STRIDER_CLI_COMMON_TERMINAL_H_
