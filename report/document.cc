#include "strider/report/document.h"

#include "strider/core/text/text.h"

namespace strider {

void Document::AddHeading(const std::string& heading) {
  AddBlock(Line("### ", heading));
}

void Document::AddTable(const Table& table) {
  AddBlock(style_.markdown ? RenderMarkdown(table)
           : style_.width  ? RenderText(table, *style_.width)
                           : RenderText(table));
}

void Document::AddLines(const std::vector<std::string>& lines) {
  std::string block;
  for (const std::string& line : lines) block += Line("- ", line);
  if (!lines.empty()) AddBlock(block);
}

std::string Document::Line(const char* marker, const std::string& line) const {
  return (style_.markdown ? marker + MarkdownSafe(line) : TerminalSafe(line)) +
         "\n";
}

void Document::AddBlock(const std::string& block) {
  if (!text_.empty()) text_ += '\n';
  text_ += block;
}

}  // namespace strider
