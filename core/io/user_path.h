// Paths typed on a command line.

#ifndef STRIDER_CORE_IO_USER_PATH_H_
#define STRIDER_CORE_IO_USER_PATH_H_

#include "absl/status/status.h"

namespace strider {

// `bazel run` starts a program in its runfiles tree. This moves to the folder
// where the user typed the command, so that relative paths mean what they
// expect, also those that other libraries open. Otherwise it does nothing.
absl::Status EnterUsersDirectory();

}  // namespace strider

#endif  // STRIDER_CORE_IO_USER_PATH_H_
