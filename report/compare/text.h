// A comparison, for people.

#ifndef STRIDER_REPORT_COMPARE_TEXT_H_
#define STRIDER_REPORT_COMPARE_TEXT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "strider/report/compare/compare.h"

namespace strider::report {

struct ComparisonStyle {
  bool markdown = false;
  bool every_layer = false;      // Or only those that changed, or may have.
  std::optional<int64_t> width;  // Of the terminal.
};

std::string ComparisonText(const Comparison& comparison,
                           const CompareOptions& options,
                           const ComparisonStyle& style);

}  // namespace strider::report

#endif  // STRIDER_REPORT_COMPARE_TEXT_H_
