#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "strider/report/table.h"
#include "strider/report/terminal_text.h"

namespace strider {
namespace {

constexpr int64_t kGap = 2;  // Between columns, as RenderText() has it.
constexpr int64_t kShortestCut = 24;

// The width of each column, with text cut to `cut`.
std::vector<int64_t> Widths(const Table& table, int64_t cut) {
  std::vector<int64_t> widths;
  for (const Column& column : table.columns()) {
    int64_t width = 0;
    for (const Table::Row& row : table.rows()) {
      width = std::max(width,
                       TerminalWidth(TerminalSafe(row[widths.size()].text())));
    }
    if (column.align == Align::kLeft) width = std::min(width, cut);
    widths.push_back(std::max(width, TerminalWidth(TerminalSafe(column.name))));
  }
  return widths;
}

int64_t LineWidth(const std::vector<int64_t>& widths) {
  return std::accumulate(widths.begin(), widths.end(), -kGap,
                         [](int64_t sum, int64_t w) { return sum + kGap + w; });
}

std::string RenderColumns(const Table& table, const std::vector<size_t>& which,
                          int64_t cut) {
  std::vector<Column> columns;
  columns.reserve(which.size());
  for (const size_t i : which) columns.push_back(table.columns()[i]);
  Table part(columns);
  for (const Table::Row& row : table.rows()) {
    Table::Row cells;
    for (const size_t i : which) {
      const bool text = table.columns()[i].align == Align::kLeft;
      cells.push_back(text ? TerminalTail(TerminalSafe(row[i].text()), cut)
                           : row[i]);
    }
    part.AddRow(std::move(cells)).IgnoreError();  // It has every column.
  }
  return RenderText(part);
}

}  // namespace

int64_t TextWidth(const Table& table, int64_t cut) {
  return LineWidth(Widths(table, cut));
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
  std::string text;
  std::vector<size_t> which = {0};
  int64_t used = widths[0];
  for (size_t i = 1; i < widths.size(); ++i) {
    if (which.size() > 1 && used + kGap + widths[i] > width) {
      text += RenderColumns(table, which, cut) + "\n";
      which = {0};
      used = widths[0];
    }
    which.push_back(i);
    used += kGap + widths[i];
  }
  return text + RenderColumns(table, which, cut);
}

}  // namespace strider
