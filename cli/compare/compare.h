// The work of `strider compare`, once its flags are parsed.

#ifndef STRIDER_CLI_COMPARE_COMPARE_H_
#define STRIDER_CLI_COMPARE_COMPARE_H_

#include <string>

#include "absl/status/statusor.h"
#include "strider/cli/output.h"

namespace strider::cli {

// As typed.
struct CompareFlags {
  std::string old_file;
  std::string new_file;
  std::string threshold = "5%";
  std::string format = "table";
  bool verbose = false;
};

// The exit code is 1 on a regression.
absl::StatusOr<Output> Compare(const CompareFlags& flags);

}  // namespace strider::cli

#endif  // STRIDER_CLI_COMPARE_COMPARE_H_
