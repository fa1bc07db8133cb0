// A report for people: headings, tables and lists of lines, with a blank line
// between any two. All text is made safe for its format.

#ifndef STRIDER_REPORT_DOCUMENT_H_
#define STRIDER_REPORT_DOCUMENT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "strider/report/table.h"

namespace strider {

struct DocumentStyle {
  bool markdown = false;         // Or else for a terminal.
  std::optional<int64_t> width;  // The terminal's, for tables to fit in.
};

class Document {
 public:
  explicit Document(DocumentStyle style) : style_(style) {}

  void AddHeading(const std::string& heading);
  void AddTable(const Table& table);
  void AddLines(const std::vector<std::string>& lines);  // None adds nothing.

  const std::string& text() const { return text_; }

 private:
  std::string Line(const char* marker, const std::string& line) const;
  void AddBlock(const std::string& block);

  DocumentStyle style_;
  std::string text_;
};

}  // namespace strider

#endif  // STRIDER_REPORT_DOCUMENT_H_
