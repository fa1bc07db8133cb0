#include "strider/core/io/user_path.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_cat.h"

namespace strider {

absl::Status EnterUsersDirectory() {
  const char* folder = std::getenv("BUILD_WORKING_DIRECTORY");
  if (folder == nullptr || chdir(folder) == 0) return absl::OkStatus();
  const int error = errno;
  return absl::ErrnoToStatus(error, absl::StrCat("cannot enter ", folder));
}

absl::Status CheckNotAnInput(const std::string& flag, const std::string& output,
                             absl::Span<const std::string> inputs) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(output, ignored))
    return absl::OkStatus();
  for (const std::string& input : inputs) {
    if (!std::filesystem::equivalent(input, output, ignored)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat(flag, " is ", output, " but must not be an input's file"));
  }
  return absl::OkStatus();
}

}  // namespace strider
