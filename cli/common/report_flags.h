// What the commands that measure a model and report on it share.

#ifndef STRIDER_CLI_COMMON_REPORT_FLAGS_H_
#define STRIDER_CLI_COMMON_REPORT_FLAGS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/cli/common/command.h"

namespace strider::cli {

enum class Format { kTable, kMarkdown, kCsv, kJson, kHtml };

// `file_flag` names the file that the report goes to.
void AddFormat(CLI::App& app, std::string& format,
               const std::string& file_flag);

// Without --format's `flag`, the extension of the report's `file` decides.
absl::StatusOr<Format> FormatOf(const std::string& flag,
                                const std::string& file);

// Whether the report's `file` is neither absent nor "-", for standard output.
bool IsAFile(const std::string& file);

// The items of a flag that may be repeated, and may hold a list with commas.
std::vector<std::string> ItemsOf(const std::vector<std::string>& lists);

// Prints on standard error what the report has no place for.
void Note(const std::string& text);

}  // namespace strider::cli

#endif  // STRIDER_CLI_COMMON_REPORT_FLAGS_H_
