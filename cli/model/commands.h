// The work of `strider profile`, `run` and `list`, once their flags are parsed.
// Each returns the text for standard output.

#ifndef STRIDER_CLI_MODEL_COMMANDS_H_
#define STRIDER_CLI_MODEL_COMMANDS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/cli/model/flags.h"

namespace strider::cli {

// As typed. A string is empty if its flag was not given.
struct ProfileFlags {
  std::vector<std::string> models;
  std::vector<std::string> inputs;
  bool timing = false;
  bool verbose = false;
  std::string view;
  std::vector<std::string> fields;  // Each a list with commas.
  std::optional<int> depth;
  std::optional<int> warmup;
  std::optional<int> runs;
  std::optional<double> patience;
  EngineFlags engine;
  bool no_fuse = false;
  std::string trace;
  std::string format;
  std::string output;
};

absl::StatusOr<std::string> Profile(const ProfileFlags& flags);

struct RunFlags {
  std::string model;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  EngineFlags engine;
};

absl::StatusOr<std::string> RunOnFiles(const RunFlags& flags);

absl::StatusOr<std::string> List();

}  // namespace strider::cli

#endif  // STRIDER_CLI_MODEL_COMMANDS_H_
