// What `strider info` finds out about a model, and its two ways to print that.

#ifndef STRIDER_CLI_INFO_INFO_H_
#define STRIDER_CLI_INFO_INFO_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/onnx/summary.h"

namespace strider::cli {

struct ModelInfo {
  // Absent if nothing speaks against a run, but not all could be checked.
  std::optional<bool> Runs() const {
    if (!unsupported.empty() || !errors.empty()) return false;
    return forms_checked ? std::optional(true) : std::nullopt;
  }

  std::string name;
  model::Summary summary;
  // At the shapes that were checked: one for each input and output, or none.
  std::vector<std::optional<model::TensorType>> input_types;
  std::vector<std::optional<model::TensorType>> output_types;
  // Whether the attributes, types and shapes of every layer were.
  bool forms_checked = false;
  std::vector<std::string> unsupported;  // Operators, with any reason.
  std::vector<std::string> errors;       // All else that prevents a run.
  std::vector<std::string> notices;
};

absl::StatusOr<std::string> InfoText(const ModelInfo& info);
std::string InfoJson(const ModelInfo& info);

}  // namespace strider::cli

#endif  // STRIDER_CLI_INFO_INFO_H_
