// Lays text out in aligned columns.

#ifndef STRIDER_CORE_TEXT_COLUMNS_H_
#define STRIDER_CORE_TEXT_COLUMNS_H_

#include <string>
#include <string_view>
#include <vector>

namespace strider {

enum class Align { kLeft, kRight };

struct TextColumn {
  Align align = Align::kRight;
  std::vector<std::string> cells;  // Results of TerminalSafe(), the name first.
};

inline constexpr std::string_view kColumnGap = "  ";

// The lines of the names, a rule, the rows and, if `closed`, the rule again.
// The columns have equally many cells.
std::string AlignColumns(const std::vector<TextColumn>& columns,
                         bool closed = false);

}  // namespace strider

#endif  // STRIDER_CORE_TEXT_COLUMNS_H_
