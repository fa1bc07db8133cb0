// `strider compare`: judges two profiles. It exits with 1 on a regression.

#include "strider/report/compare/compare.h"

#include <unistd.h>

#include <cmath>
#include <memory>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "strider/cli/commands.h"
#include "strider/cli/common/terminal.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/report/compare/text.h"

namespace strider::cli {
namespace {

// As typed.
struct CompareFlags {
  std::string old_file;
  std::string new_file;
  std::string threshold = "5%";
  std::string format = "table";
  bool verbose = false;
};

absl::StatusOr<double> ParseThreshold(const std::string& text) {
  absl::string_view number = absl::StripAsciiWhitespace(text);
  const bool has_sign = absl::ConsumeSuffix(&number, "%");
  double percent = 0;
  if (!absl::SimpleAtod(number, &percent) || !std::isfinite(percent) ||
      percent < 0) {
    return Invalid("--threshold is '", text,
                   "' but must be a percentage of at least 0, like 5% or 2.5%");
  }
  if (!has_sign && percent > 0 && percent < 1) {
    return Invalid("--threshold is '", text, "', which could mean ", percent,
                   "% or ", 100 * percent, "%; write one of those");
  }
  return percent / 100;
}

absl::StatusOr<Output> Compare(const CompareFlags& flags) {
  const std::string format = absl::AsciiStrToLower(flags.format);
  if (format != "table" && format != "markdown" && format != "md") {
    return Invalid("--format is '", flags.format,
                   "' but must be table or markdown");
  }
  report::CompareOptions options;
  STRIDER_ASSIGN_OR_RETURN(options.threshold, ParseThreshold(flags.threshold));
  STRIDER_ASSIGN_OR_RETURN(
      const report::Comparison comparison,
      report::CompareFiles(flags.old_file, flags.new_file, options));
  return Output(ComparisonText(comparison, options, flags.verbose,
                               {.markdown = format != "table",
                                .width = TerminalColumns(STDOUT_FILENO)}),
                comparison.regressed() ? 1 : 0);
}

}  // namespace

Command DefineCompare(CLI::App& app) {
  auto flags = std::make_shared<CompareFlags>();
  AddOption(app, "old", &flags->old_file, "OLD.json",
            "From `strider profile MODEL -t -o OLD.json`", {.required = true});
  AddOption(app, "new", &flags->new_file, "NEW.json", "Likewise",
            {.required = true});
  AddOption(app, "--threshold", &flags->threshold, "PERCENT",
            "The slowdown to tolerate, beyond the noise (default 5%)");
  AddFlag(app, "-v,--verbose", flags->verbose,
          "Show the layers that did not change too");
  AddOption(app, "--format", &flags->format, "NAME",
            "table|markdown (default table)");
  SetFooter(app, "Exits with 1 on a regression, and with 2 on bad input.");
  return [flags] { return Compare(*flags); };
}

}  // namespace strider::cli
