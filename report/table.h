// Rows of text and numbers, for a terminal or a spreadsheet.
//
//   Table table({{"layer", Align::kLeft}, {"ms"}, {"calls"}});
//   STRIDER_RETURN_IF_ERROR(
//       table.AddRow({name, Cell::Fixed(ms, 3), Cell::Integer(calls)}));
//   std::cout << RenderText(table);

#ifndef STRIDER_REPORT_TABLE_H_
#define STRIDER_REPORT_TABLE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "strider/core/text/text.h"

namespace strider {

struct Column {
  std::string name;
  Align align = Align::kRight;
};

// Text, which may come from anywhere, or a number. Formats tell them apart:
// the text "-1" must not reach a spreadsheet as a formula, but the number must.
class Cell {
 public:
  Cell() = default;                                   // Blank.
  Cell(std::string text) : text_(std::move(text)) {}  // NOLINT: implicit
  Cell(const char* text) : text_(text) {}             // NOLINT: implicit

  static Cell Integer(int64_t value);
  // As printf's %.*f and %.*g. NaN and the infinities become text.
  static Cell Fixed(double value, int decimals);
  static Cell Significant(double value, int digits);

  const std::string& text() const { return text_; }
  bool is_number() const { return is_number_; }

 private:
  static Cell Formatted(std::string text, bool is_number);

  std::string text_;
  bool is_number_ = false;
};

class Table {
 public:
  using Row = std::vector<Cell>;

  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  // Fails unless `row` has one cell for each column.
  absl::Status AddRow(Row row);

  const std::vector<Column>& columns() const { return columns_; }
  const std::vector<Row>& rows() const { return rows_; }

 private:
  std::vector<Column> columns_;
  std::vector<Row> rows_;
};

// The names, a rule and the rows, aligned and made TerminalSafe().
std::string RenderText(const Table& table);

// The same in `width` columns of a terminal. Long left-aligned text loses its
// start to "...". If that is not enough, the columns that do not fit follow in
// further tables, each starting with the first column again.
std::string RenderText(const Table& table, int64_t width);

// The width of RenderText(table) if left-aligned text were cut to `cut`.
int64_t TextWidth(const Table& table, int64_t cut);

// A table in GitHub's Markdown, with every cell made MarkdownSafe().
std::string RenderMarkdown(const Table& table);

// `text` on one line, with what Markdown or HTML would interpret escaped.
std::string MarkdownSafe(std::string_view text);

// The names and the rows, quoted as in RFC 4180, each line ending in \n. Text
// that a spreadsheet would take for a formula gets a leading apostrophe.
std::string RenderCsv(const Table& table);

// `text`, after an apostrophe if a spreadsheet would take it for a formula.
inline std::string NeverAFormula(const std::string& text) {
  // Spreadsheets skip white space before they look for one.
  const size_t first = text.find_first_not_of(" \t\r\n");
  const bool formula =
      first != std::string::npos && text.find_first_of("=+-@") == first;
  return formula ? "'" + text : text;
}

}  // namespace strider

#endif  // STRIDER_REPORT_TABLE_H_
