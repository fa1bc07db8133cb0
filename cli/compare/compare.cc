#include "strider/cli/compare/compare.h"

#include <unistd.h>

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "strider/cli/model/flags.h"
#include "strider/cli/model/terminal.h"
#include "strider/core/status_macros.h"
#include "strider/report/compare/compare.h"
#include "strider/report/compare/text.h"

namespace strider::cli {
namespace {

absl::StatusOr<double> ParseThreshold(const std::string& text) {
  absl::string_view number = absl::StripAsciiWhitespace(text);
  const bool has_sign = absl::ConsumeSuffix(&number, "%");
  double percent = 0;
  if (!absl::SimpleAtod(number, &percent) || !std::isfinite(percent) ||
      percent < 0) {
    return BadFlag("--threshold is '", text,
                   "' but must be a percentage of at least 0, like 5% or 2.5%");
  }
  if (!has_sign && percent > 0 && percent < 1) {
    return BadFlag("--threshold is '", text, "', which could mean ", percent,
                   "% or ", 100 * percent, "%; write one of those");
  }
  return percent / 100;
}

}  // namespace

absl::StatusOr<Output> Compare(const CompareFlags& flags) {
  const std::string format = absl::AsciiStrToLower(flags.format);
  if (format != "table" && format != "markdown" && format != "md") {
    return BadFlag("--format is '", flags.format,
                   "' but must be table or markdown");
  }
  report::CompareOptions options;
  STRIDER_ASSIGN_OR_RETURN(options.threshold, ParseThreshold(flags.threshold));
  STRIDER_ASSIGN_OR_RETURN(
      const report::Comparison comparison,
      report::CompareFiles(flags.old_file, flags.new_file, options));
  return Output(ComparisonText(comparison, options,
                               {.markdown = format != "table",
                                .every_layer = flags.verbose,
                                .width = TerminalColumns(STDOUT_FILENO)}),
                comparison.regressed() ? 1 : 0);
}

}  // namespace strider::cli
