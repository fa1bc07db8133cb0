// The `strider` command. See docs/cli.md.

#include <cerrno>
#include <cstdio>
#include <map>
#include <string>
#include <utility>

#include "CLI/CLI.hpp"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "strider/cli/command.h"
#include "strider/cli/version.h"
#include "strider/core/status_macros.h"
#include "strider/core/user_path.h"
#include "strider/report/terminal_text.h"

namespace strider::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kUsageError = 2;

struct Subcommand {
  const char* name;
  const char* summary;
  Command (*define)(CLI::App&);
  int failure = kFailure;  // The exit code.
};

constexpr Subcommand kSubcommands[] = {
    {"observe", "Choose a scale and zero point for the tensors in .npy files",
     DefineObserve},
    {"profile",
     "Show what each layer of a model costs, and where the time goes",
     DefineProfile},
    // As for diff, 1 is an answer.
    {"compare", "Tell whether a model got slower between two profiles",
     DefineCompare, kUsageError},
    {"run", "Run a model on the tensors in .npy files", DefineRun},
    {"quantize", "Make an int8 model, and show what each layer gained and cost",
     DefineQuantize},
    {"list", "Name the built-in models and the backends", DefineList},
};

int Fail(int exit_code, const std::string& message) {
  std::fprintf(stderr, "strider: %s\n", TerminalSafe(message).c_str());
  return exit_code;
}

absl::StatusOr<int> Run(const Command& command) {
  STRIDER_RETURN_IF_ERROR(EnterUsersDirectory());
  STRIDER_ASSIGN_OR_RETURN(const Output output, command());
  if (std::fputs(output.text.c_str(), stdout) == EOF ||
      std::fflush(stdout) != 0) {
    return absl::ErrnoToStatus(errno, "cannot write to standard output");
  }
  return output.exit_code;
}

int Main(int argc, char** argv) {
  CLI::App app("Tools for deploying convolutional networks.", "strider");
  app.set_version_flag("--version", "strider " STRIDER_VERSION);
  app.require_subcommand(0, 1);
  std::map<const CLI::App*, std::pair<Command, int>> commands;
  for (const Subcommand& subcommand : kSubcommands) {
    CLI::App* parser = app.add_subcommand(subcommand.name, subcommand.summary);
    commands[parser] = {subcommand.define(*parser), subcommand.failure};
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    return Fail(kUsageError, absl::StrCat(error.what(), "; see --help"));
  }
  if (app.get_subcommands().empty()) {
    return Fail(kUsageError, "a subcommand is required; see --help");
  }
  const auto& [command, failure] = commands[app.get_subcommands()[0]];
  const absl::StatusOr<int> exit_code = Run(command);
  if (exit_code.ok()) return *exit_code;
  return Fail(failure, std::string(exit_code.status().message()));
}

}  // namespace
}  // namespace strider::cli

int main(int argc, char** argv) { return strider::cli::Main(argc, argv); }
