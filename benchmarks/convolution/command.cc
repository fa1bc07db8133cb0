#include <cstdlib>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "strider/benchmarks/convolution/flags.h"
#include "strider/benchmarks/convolution/harness.h"
#include "strider/cli/common/process.h"
#include "strider/core/cpu.h"
#include "strider/core/io/atomic_file.h"
#include "strider/core/io/user_path.h"
#include "strider/core/status_macros.h"
#include "strider/core/text/text.h"

namespace strider::bench {
namespace {

void Complain(const std::string& message) {
  std::cerr << "conv: " << TerminalSafe(message) << '\n';
}

std::string Heading(const Flags& flags, const Context& context) {
  const Settings& settings = flags.settings;
  return absl::StrFormat(
      "%s: %s, %s, bias%s%s%s; %d thread%s of %s (%s)\n",
      TerminalSafe(flags.workload_name),
      settings.int8
          ? absl::StrCat("int8 with ", settings.activation_bits, "-bit inputs")
      : settings.precision == Precision::kFast ? "float32 at precision fast"
                                               : "float32",
      settings.layout == Layout::kChannelsLast ? "nhwc" : "nchw",
      settings.add ? " + add" : "", settings.in_place ? " in place" : "",
      settings.relu ? " + relu" : "", context.threads(),
      context.threads() == 1 ? "" : "s", CpuName(), IsaName(context.isa()));
}

absl::Status Run(const std::vector<std::string>& arguments,
                 const std::vector<Backend>& known_backends) {
  STRIDER_RETURN_IF_ERROR(EnterUsersDirectory());
  STRIDER_ASSIGN_OR_RETURN(const Flags flags,
                           ParseFlags(arguments, known_backends));
  if (!flags.help.empty()) {
    std::cout << flags.help;
    return absl::OkStatus();
  }
  for (const std::string& column : flags.workload.ignored_columns) {
    Complain(absl::StrCat("ignoring the unknown column \"", column, "\" of ",
                          flags.workload_name));
  }
  STRIDER_ASSIGN_OR_RETURN(Context context,
                           Context::Create({.threads = flags.threads}));
  STRIDER_ASSIGN_OR_RETURN(const Outcome outcome,
                           RunBenchmarks(flags, context));
  const Results& results = outcome.results;
  if (results.layers.empty()) return absl::OkStatus();

  std::ostream& out = outcome.output_is_data ? std::cerr : std::cout;
  STRIDER_ASSIGN_OR_RETURN(const std::string table, ResultsAsText(results));
  out << Heading(flags, context) << table << std::flush;
  if (flags.csv) {
    STRIDER_ASSIGN_OR_RETURN(const std::string csv, ResultsAsCsv(results));
    STRIDER_RETURN_IF_ERROR(WriteTextAtomically(*flags.csv, csv));
  }
  if (flags.profile) {
    STRIDER_ASSIGN_OR_RETURN(const std::string summary,
                             Profile(flags, results, context));
    out << '\n' << summary << std::flush;
  }
  return absl::OkStatus();
}

}  // namespace

int RunCommand(const std::vector<std::string>& arguments,
               const std::vector<Backend>& known_backends) {
  cli::HandleExhaustion("conv", EXIT_FAILURE);
  absl::Status status = Run(arguments, known_backends);
  if (!std::cout.flush()) {
    if (status.ok() && cli::OutputIsAbandoned()) return cli::kAbandonedExitCode;
    status.Update(absl::DataLossError("cannot write to standard output"));
  }
  if (status.ok()) return EXIT_SUCCESS;
  if (!status.message().empty()) Complain(std::string(status.message()));
  return EXIT_FAILURE;
}

}  // namespace strider::bench
