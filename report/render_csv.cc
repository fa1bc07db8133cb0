#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "strider/report/table.h"

namespace strider {
namespace {

// Spreadsheets skip white space before they look for a formula.
bool LooksLikeFormula(const std::string& text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string::npos && text.find_first_of("=+-@") == first;
}

std::string Field(const Cell& cell) {
  if (cell.is_number()) return cell.text();
  std::string text =
      LooksLikeFormula(cell.text()) ? "'" + cell.text() : cell.text();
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
