#include <algorithm>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "strider/core/text/text.h"
#include "strider/report/table.h"

namespace strider {
namespace {

constexpr int64_t kGap = kColumnGap.size();
constexpr int64_t kShortestCut = 24;
constexpr int64_t kUncut = std::numeric_limits<int64_t>::max();

// With left-aligned text cut to `cut`.
std::vector<TextColumn> ColumnsOf(const Table& table, int64_t cut) {
  std::vector<TextColumn> columns;
  for (const auto& [name, align] : table.columns()) {
    TextColumn column = {align, {TerminalSafe(name)}};
    for (const Table::Row& row : table.rows()) {
      column.cells.push_back(
          TerminalTail(TerminalSafe(row[columns.size()].text()),
                       align == Align::kLeft ? cut : kUncut));
    }
    columns.push_back(std::move(column));
  }
  return columns;
}

// The width of each column, with text cut to `cut`.
std::vector<int64_t> Widths(const Table& table, int64_t cut) {
  std::vector<int64_t> widths;
  for (const auto& [align, cells] : ColumnsOf(table, kUncut)) {
    int64_t width = 0;
    for (const std::string& cell : cells)
      width = std::max(width, TerminalWidth(cell));
    if (align == Align::kLeft) width = std::min(width, cut);
    widths.push_back(std::max(width, TerminalWidth(cells[0])));
  }
  return widths;
}

}  // namespace

int64_t TextWidth(const Table& table, int64_t cut) {
  int64_t sum = -kGap;
  for (const int64_t width : Widths(table, cut)) sum += kGap + width;
  return sum;
}

std::string RenderText(const Table& table) {
  return AlignColumns(ColumnsOf(table, kUncut));
}

std::string RenderText(const Table& table, int64_t width) {
  if (table.columns().empty()) return RenderText(table);
  int64_t cut = kShortestCut;
  if (TextWidth(table, cut) > width) {
    cut = std::max<int64_t>(8, width / 2 - kGap);
  } else {
    for (int64_t too_long = width + 1; too_long - cut > 1;) {
      const int64_t middle = std::midpoint(cut, too_long);
      (TextWidth(table, middle) <= width ? cut : too_long) = middle;
    }
  }
  const std::vector<int64_t> widths = Widths(table, cut);
  const std::vector<TextColumn> columns = ColumnsOf(table, cut);
  std::string text;
  std::vector<TextColumn> part = {columns[0]};
  int64_t used = widths[0];
  for (size_t i = 1; i < widths.size(); ++i) {
    if (part.size() > 1 && used + kGap + widths[i] > width) {
      text += AlignColumns(part) + "\n";
      part.resize(1);
      used = widths[0];
    }
    part.push_back(columns[i]);
    used += kGap + widths[i];
  }
  return text + AlignColumns(part);
}

}  // namespace strider
