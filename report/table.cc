#include "strider/report/table.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "strider/core/errors.h"

namespace strider {

Cell Cell::Formatted(std::string text, bool is_number) {
  Cell cell(std::move(text));
  cell.is_number_ = is_number;
  return cell;
}

Cell Cell::Integer(int64_t value) {
  return Formatted(absl::StrCat(value), true);
}

Cell Cell::Fixed(double value, int decimals) {
  return Formatted(absl::StrFormat("%.*f", decimals, value),
                   std::isfinite(value));
}

Cell Cell::Significant(double value, int digits) {
  return Formatted(absl::StrFormat("%.*g", digits, value),
                   std::isfinite(value));
}

absl::Status Table::AddRow(Row row) {
  if (row.size() != columns_.size()) {
    return Invalid("a row has ", row.size(), " cells but the table has ",
                   columns_.size(), " columns");
  }
  rows_.push_back(std::move(row));
  return absl::OkStatus();
}

}  // namespace strider
