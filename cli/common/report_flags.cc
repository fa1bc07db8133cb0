#include "strider/cli/common/report_flags.h"

#include <cstdio>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "strider/core/errors.h"
#include "strider/core/text/text.h"

namespace strider::cli {

void AddFormat(CLI::App& app, std::string& format,
               const std::string& file_flag) {
  AddOption(app, "--format", &format, "NAME",
            "table|markdown|csv|json|html\n(default by " + file_flag +
                "'s extension, or table)");
}

absl::StatusOr<Format> FormatOf(const std::string& flag,
                                const std::string& file) {
  const bool given = !flag.empty();
  const std::string name = absl::AsciiStrToLower(
      given ? "." + flag : std::filesystem::path(file).extension().string());
  if (name == ".markdown" || name == ".md") return Format::kMarkdown;
  if (name == ".csv") return Format::kCsv;
  if (name == ".json") return Format::kJson;
  if (name == ".html" || name == ".htm") return Format::kHtml;
  if (name == ".table" || !given) return Format::kTable;
  return Invalid("--format is '", flag,
                 "' but must be table, markdown, csv, json or html");
}

bool IsAFile(const std::string& file) { return !file.empty() && file != "-"; }

std::vector<std::string> ItemsOf(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) {
    for (const absl::string_view item : absl::StrSplit(list, ',')) {
      items.emplace_back(absl::StripAsciiWhitespace(item));
    }
  }
  return items;
}

void Note(const std::string& text) {
  std::fprintf(stderr, "strider: note: %s\n", TerminalSafe(text).c_str());
}

}  // namespace strider::cli
