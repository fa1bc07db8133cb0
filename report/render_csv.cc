#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "strider/core/text/text.h"
#include "strider/report/table.h"

namespace strider {
namespace {

// Quotes can hold tabs and line breaks. Other controls and invalid UTF-8 make
// readers give up, and the CSV may well be printed on a terminal.
std::string Readable(std::string_view text) {
  std::string readable;
  while (true) {
    const size_t space = text.find_first_of("\t\r\n");
    readable += TerminalSafe(text.substr(0, space));
    if (space == std::string_view::npos) return readable;
    readable += text[space];
    text.remove_prefix(space + 1);
  }
}

std::string Field(const Cell& cell) {
  if (cell.is_number()) return cell.text();
  std::string text = NeverAFormula(Readable(cell.text()));
  // Some locales split at semicolons or tabs, so those are quoted too.
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
  return absl::StrCat("\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

void AppendLine(const Table::Row& row, std::string& csv) {
  for (size_t i = 0; i < row.size(); ++i) {
    absl::StrAppend(&csv, i == 0 ? "" : ",", Field(row[i]));
  }
  // Readers drop an empty line.
  if (row.size() == 1 && row[0].text().empty()) csv += "\"\"";
  csv += '\n';
}

}  // namespace

std::string RenderCsv(const Table& table) {
  Table::Row names;
  for (const Column& column : table.columns()) names.emplace_back(column.name);
  std::string csv;
  AppendLine(names, csv);
  for (const Table::Row& row : table.rows()) AppendLine(row, csv);
  return csv;
}

}  // namespace strider
