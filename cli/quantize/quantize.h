// The work of `strider quantize`, once its flags are parsed.

#ifndef STRIDER_CLI_QUANTIZE_QUANTIZE_H_
#define STRIDER_CLI_QUANTIZE_QUANTIZE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/cli/model/flags.h"

namespace strider::cli {

// As typed. A string is empty if its flag was not given.
struct QuantizeFlags {
  std::string model;
  std::string output;

  std::vector<std::string> data;
  std::vector<std::string> eval_data;
  std::string input;
  std::optional<int> resize;
  std::vector<std::string> mean;  // Each a list with commas.
  std::vector<std::string> std;

  std::string observer;
  bool reduce_range = false;
  bool separate_add = false;
  std::vector<std::string> skip;
  std::optional<double> min_sqnr;

  std::optional<int> eval_samples;
  std::optional<int> runs;
  EngineFlags engine;
  std::string format;
  std::string report;
};

// Returns the text for standard output.
absl::StatusOr<std::string> QuantizeToFile(const QuantizeFlags& flags);

}  // namespace strider::cli

#endif  // STRIDER_CLI_QUANTIZE_QUANTIZE_H_
