// How a command-line program meets a machine that has run out of something.
// A library must leave these settings to its program. See docs/robustness.md.

#ifndef STRIDER_CLI_COMMON_PROCESS_H_
#define STRIDER_CLI_COMMON_PROCESS_H_

#include <csignal>

namespace strider::cli {

// From now on, a closed pipe or a limit on file sizes fails the write in place
// of killing the process. If `new` fails, on any thread, the process prints
// "`program`: out of memory" and exits with `exit_code`. `program` is a string
// literal.
void HandleExhaustion(const char* program, int exit_code);

// Whether standard output is a pipe that nobody reads any more. That deserves
// no message: `head` has seen enough.
bool OutputIsAbandoned();

// The exit code then, which is what a shell reports for other programs.
inline constexpr int kAbandonedExitCode = 128 + SIGPIPE;

}  // namespace strider::cli

#endif  // STRIDER_CLI_COMMON_PROCESS_H_
