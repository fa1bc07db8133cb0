// What a subcommand of `strider` is, and how it declares its flags.
//
// CLI11 is slow to compile, so only command.cc and main.cc include it.

#ifndef STRIDER_CLI_COMMON_COMMAND_H_
#define STRIDER_CLI_COMMON_COMMAND_H_

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}  // namespace CLI

namespace strider::cli {

// What a command that did its work leaves behind.
struct Output {
  Output(std::string text, int exit_code = 0)  // NOLINT: implicit
      : text(std::move(text)), exit_code(exit_code) {}

  std::string text;  // For standard output.
  int exit_code;
  std::string complaint;  // If any, a line for standard error, after the text.
};

// Runs once the flags are parsed.
using Command = std::function<absl::StatusOr<Output>()>;

// Where the value of an option goes.
using Destination =
    std::variant<std::string*, std::vector<std::string>*, int*,
                 std::optional<std::string>*, std::optional<int>*,
                 std::optional<float>*, std::optional<double>*>;

struct OptionRules {
  bool required = false;
  bool one_word = false;  // Each time, which leaves the next to be a model.
  bool any_case = false;  // The value arrives in lower case.
};

// Declares a flag that takes a value, and refuses an empty one: coming from an
// unset shell variable, that would pass for no flag.
void AddOption(CLI::App& app, const char* name, Destination value,
               const char* type, const std::string& help,
               OptionRules rules = {});

// Declares a flag that takes none.
void AddFlag(CLI::App& app, const char* name, bool& value, const char* help);
void AddFlag(CLI::App& app, const char* name, std::optional<bool>& value,
             const char* help);

void AddThreads(CLI::App& app, Destination threads);

// Makes it a usage error to give none of these options.
void RequireAnyOf(CLI::App& app, std::vector<std::string> names);

// The last line of --help.
void SetFooter(CLI::App& app, const char* text);

// For each value that was parsed, in order, the long name of its option.
std::vector<std::string> OptionsAsTyped(const CLI::App& app);

}  // namespace strider::cli

#endif  // STRIDER_CLI_COMMON_COMMAND_H_
