// Paths typed on a command line.

#ifndef STRIDER_CORE_IO_USER_PATH_H_
#define STRIDER_CORE_IO_USER_PATH_H_

#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"

namespace strider {

// `bazel run` starts a program in its runfiles tree. This moves to the folder
// where the user typed the command, so that relative paths mean what they
// expect, also those that other libraries open. Otherwise it does nothing.
absl::Status EnterUsersDirectory();

// Refuses the `output` that `flag` names if it is the file of one of `inputs`,
// under whatever name. A device or a pipe may be both.
absl::Status CheckNotAnInput(const std::string& flag, const std::string& output,
                             absl::Span<const std::string> inputs);

}  // namespace strider

#endif  // STRIDER_CORE_IO_USER_PATH_H_
