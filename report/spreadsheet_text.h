// Users' text, made fit for a spreadsheet.

#ifndef STRIDER_REPORT_SPREADSHEET_TEXT_H_
#define STRIDER_REPORT_SPREADSHEET_TEXT_H_

#include <string>

namespace strider {

// `text`, after an apostrophe if a spreadsheet would take it for a formula.
inline std::string NeverAFormula(const std::string& text) {
  // Spreadsheets skip white space before they look for one.
  const size_t first = text.find_first_not_of(" \t\r\n");
  const bool formula =
      first != std::string::npos && text.find_first_of("=+-@") == first;
  return formula ? "'" + text : text;
}

}  // namespace strider

#endif  // STRIDER_REPORT_SPREADSHEET_TEXT_H_
