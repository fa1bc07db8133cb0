// The `strider` command. See docs/cli.md.

#include <cerrno>
#include <cstdio>
#include <map>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "strider/cli/commands.h"
#include "strider/cli/common/process.h"
#include "strider/cli/version.h"
#include "strider/core/io/user_path.h"
#include "strider/core/status_macros.h"
#include "strider/core/text/text.h"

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
    {"run", "Run a model on arrays or images", DefineRun},
    {"quantize", "Make an int8 model, and show what each layer gained and cost",
     DefineQuantize},
    {"info", "Describe a model, and say what of it Strider cannot run",
     DefineInfo},
    {"list", "Name the built-in models and the backends", DefineList},
};

int Fail(int exit_code, const std::string& message) {
  std::fprintf(stderr, "strider: %s\n", TerminalSafe(message).c_str());
  return exit_code;
}

absl::StatusOr<int> Print(const Output& output) {
  const std::string& text = output.text;
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() &&
      std::fflush(stdout) == 0) {
    return output.complaint.empty() ? output.exit_code
                                    : Fail(output.exit_code, output.complaint);
  }
  if (errno == EPIPE) return kAbandonedExitCode;
  return absl::ErrnoToStatus(errno, "cannot write to standard output");
}

absl::StatusOr<int> Run(const Command& command, int failure) {
  HandleExhaustion("strider", failure);
  STRIDER_RETURN_IF_ERROR(EnterUsersDirectory());
  STRIDER_ASSIGN_OR_RETURN(const Output output, command());
  return Print(output);
}

int Finish(const absl::StatusOr<int>& exit_code, int failure) {
  if (exit_code.ok()) return *exit_code;
  return Fail(failure, std::string(exit_code.status().message()));
}

// Says what to type, or which help to read.
int RefuseUsage(const CLI::App& app, const std::string& mistake) {
  if (!app.get_subcommands().empty()) {
    return Fail(kUsageError,
                absl::StrCat(mistake, "; see `strider ",
                             app.get_subcommands()[0]->get_name(), " --help`"));
  }
  std::string names;
  for (const Subcommand& subcommand : kSubcommands) {
    absl::StrAppend(&names, names.empty() ? "" : ", ", subcommand.name);
  }
  return Fail(kUsageError,
              absl::StrCat(mistake, "; give one of ", names, ", or --help"));
}

int Main(int argc, char** argv) {
  HandleExhaustion("strider", kFailure);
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
    std::ostringstream text;
    app.exit(help_or_version, text);
    return Finish(Print(text.str()), kFailure);
  } catch (const CLI::ExtrasError& error) {
    // Its own message lists them backwards, and the first is the mistake.
    const std::vector<std::string> extras = app.remaining(/*recurse=*/true);
    return RefuseUsage(app, extras.empty()
                                ? error.what()
                                : "'" + extras[0] + "' was not expected");
  } catch (const CLI::ParseError& error) {
    return RefuseUsage(app, error.what());
  }
  if (app.get_subcommands().empty()) {
    return RefuseUsage(app, "a subcommand is required");
  }
  const auto& [command, failure] = commands[app.get_subcommands()[0]];
  return Finish(Run(command, failure), failure);
}

}  // namespace
}  // namespace strider::cli

int main(int argc, char** argv) { return strider::cli::Main(argc, argv); }
