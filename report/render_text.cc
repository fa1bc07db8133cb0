#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "strider/report/table.h"
#include "strider/report/terminal_text.h"

namespace strider {

std::string RenderText(const Table& table) {
  const std::vector<Column>& columns = table.columns();
  std::vector<std::vector<std::string>> lines(1);
  for (const Column& column : columns) {
    lines[0].push_back(TerminalSafe(column.name));
  }
  for (const Table::Row& row : table.rows()) {
    std::vector<std::string>& line = lines.emplace_back();
    for (const Cell& cell : row) line.push_back(TerminalSafe(cell.text()));
  }

  std::vector<int64_t> widths(columns.size());
  std::vector<std::string> rule;
  for (size_t i = 0; i < columns.size(); ++i) {
    for (const std::vector<std::string>& line : lines) {
      widths[i] = std::max(widths[i], TerminalWidth(line[i]));
    }
    rule.emplace_back(widths[i], '-');
  }
  lines.insert(lines.begin() + 1, rule);

  std::string text;
  for (const std::vector<std::string>& line : lines) {
    std::string padded;
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::string padding(widths[i] - TerminalWidth(line[i]), ' ');
      const bool left = columns[i].align == Align::kLeft;
      absl::StrAppend(&padded, left ? line[i] : padding,
                      left ? padding : line[i], "  ");
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(padded), "\n");
  }
  return text;
}

}  // namespace strider
