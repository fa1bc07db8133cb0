// The subcommands of `strider`. To add one, write its file, declare it here and
// list it in main.cc.

#ifndef STRIDER_CLI_COMMAND_H_
#define STRIDER_CLI_COMMAND_H_

#include <functional>

#include "absl/status/statusor.h"
#include "strider/cli/output.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}  // namespace CLI

namespace strider::cli {

// Runs once the flags are parsed.
using Command = std::function<absl::StatusOr<Output>()>;

// Each declares its flags on `app`, the subcommand's own parser.
Command DefineObserve(CLI::App& app);
Command DefineProfile(CLI::App& app);
Command DefineCompare(CLI::App& app);
Command DefineRun(CLI::App& app);
Command DefineQuantize(CLI::App& app);
Command DefineList(CLI::App& app);

}  // namespace strider::cli

#endif  // STRIDER_CLI_COMMAND_H_
