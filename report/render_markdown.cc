#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "strider/core/text/text.h"
#include "strider/report/table.h"

namespace strider {

std::string MarkdownSafe(std::string_view text) {
  constexpr std::string_view kMarkup = "\\`*_[]<>|&~#$!";
  const std::string line = TerminalSafe(text);
  std::string safe;
  for (size_t i = 0; i < line.size(); ++i) {
    // An underscore inside a word is no emphasis, and names are full of them.
    const bool inside_word = line[i] == '_' && i > 0 &&
                             absl::ascii_isalnum(line[i - 1]) &&
                             absl::ascii_isalnum(line[i + 1]);
    if (kMarkup.find(line[i]) != std::string_view::npos && !inside_word) {
      safe += '\\';
    }
    safe += line[i];
  }
  return safe;
}

std::string RenderMarkdown(const Table& table) {
  std::string text = "|";
  std::string rule = "|";
  for (const Column& column : table.columns()) {
    absl::StrAppend(&text, " ", MarkdownSafe(column.name), " |");
    rule += column.align == Align::kLeft ? "---|" : "---:|";
  }
  absl::StrAppend(&text, "\n", rule, "\n");
  for (const Table::Row& row : table.rows()) {
    text += '|';
    for (const Cell& cell : row) {
      absl::StrAppend(&text, " ", MarkdownSafe(cell.text()), " |");
    }
    text += '\n';
  }
  return text;
}

}  // namespace strider
