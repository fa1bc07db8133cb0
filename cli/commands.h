// The subcommands of `strider`. To add one, give it a folder, declare it here
// and list it in main.cc.

#ifndef STRIDER_CLI_COMMANDS_H_
#define STRIDER_CLI_COMMANDS_H_

#include "strider/cli/common/command.h"

namespace strider::cli {

// Each declares its flags on `app`, the subcommand's own parser.
Command DefineObserve(CLI::App& app);
Command DefineProfile(CLI::App& app);
Command DefineCompare(CLI::App& app);
Command DefineRun(CLI::App& app);
Command DefineQuantize(CLI::App& app);
Command DefineInfo(CLI::App& app);
Command DefineList(CLI::App& app);

}  // namespace strider::cli

#endif  // STRIDER_CLI_COMMANDS_H_
