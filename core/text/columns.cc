#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "strider/core/text/text.h"

namespace strider {

std::string AlignColumns(const std::vector<TextColumn>& columns, bool closed) {
  std::vector<std::string> lines(columns.empty() ? 1 : columns[0].cells.size());
  std::string rule;
  for (const auto& [align, cells] : columns) {
    int64_t width = 0;
    for (const std::string& cell : cells)
      width = std::max(width, TerminalWidth(cell));
    rule.append(width, '-').append(kColumnGap);
    for (size_t i = 0; i < lines.size(); ++i) {
      const std::string padding(width - TerminalWidth(cells[i]), ' ');
      lines[i] +=
          align == Align::kLeft ? cells[i] + padding : padding + cells[i];
      lines[i] += kColumnGap;
    }
  }
  lines.insert(lines.begin() + 1, rule);
  if (closed) lines.push_back(rule);
  std::string text;
  for (const std::string& line : lines) {
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

}  // namespace strider
