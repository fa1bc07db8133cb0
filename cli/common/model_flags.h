// What the commands that take a model make of their common arguments.

#ifndef STRIDER_CLI_COMMON_MODEL_FLAGS_H_
#define STRIDER_CLI_COMMON_MODEL_FLAGS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/cli/common/command.h"
#include "strider/core/context.h"
#include "strider/core/shape.h"
#include "strider/model/model.h"
#include "strider/ops/conv_options.h"

namespace strider::cli {

// Where a model runs.
struct EngineFlags {
  std::optional<int> threads;
  std::string backend;  // If empty, the device decides.
  std::string device;   // If empty, the backend decides.
  bool tf32 = false;
  std::string precision;  // If empty, float32.
};

void AddEngineFlags(CLI::App& app, EngineFlags& flags);

absl::StatusOr<Precision> PrecisionOf(const EngineFlags& flags);

absl::StatusOr<Context> ContextFor(const EngineFlags& flags);

// `names`, with each group of built-in models replaced by its members.
std::vector<std::string> ExpandGroups(const std::vector<std::string>& names);

// Refuses the name of a group, for a `command` that takes one model.
absl::Status CheckOneModel(const std::string& name, const char* command);

// A built-in model, or nothing if `name` may be a file's.
absl::StatusOr<std::optional<model::Model>> OpenBuiltIn(
    const std::string& name, const std::vector<Shape>& inputs);

// A built-in model, or else an ONNX file. `inputs` may be empty.
absl::StatusOr<model::Model> OpenModel(const std::string& name,
                                       const std::vector<Shape>& inputs);

// `status`, with the model's name before its message unless that has it.
absl::Status About(const std::string& name, const absl::Status& status);

// Finds out before the long work what would only show on writing `path`.
absl::Status CheckWritable(const std::string& path);

// Whether `path` is the file of `model`, or one that holds its weights.
bool IsFileOf(const std::string& model, const std::string& path);

// Whether it is that for any of `models`, or is named like such a file.
bool IsAModelsFile(const std::vector<std::string>& models,
                   const std::string& path);

}  // namespace strider::cli

#endif  // STRIDER_CLI_COMMON_MODEL_FLAGS_H_
