#include "strider/cli/common/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "strider/core/text/text.h"

namespace strider::cli {

std::optional<int64_t> TerminalColumns(int descriptor) {
  const char* setting = std::getenv("COLUMNS");
  if (int columns = 0; setting != nullptr &&
                       absl::SimpleAtoi(setting, &columns) && columns > 0) {
    return columns;
  }
  winsize size = {};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return {};
  return size.ws_col;
}

ProgressLine::ProgressLine() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressLine::Show(const std::string& text) {
  if (!on_terminal_ || (text.empty() && shown_width_ == 0)) return;
  // A line that wrapped could not be overwritten.
  const std::string line = TerminalTail(
      TerminalSafe(text), TerminalColumns(STDERR_FILENO).value_or(80) - 1);
  const int64_t width = TerminalWidth(line);
  const std::string blanks(std::max<int64_t>(0, shown_width_ - width), ' ');
  std::fprintf(stderr, "\r%s%s\r", line.c_str(), blanks.c_str());
  shown_width_ = width;
}

}  // namespace strider::cli
