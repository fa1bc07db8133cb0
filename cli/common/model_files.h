// Keeps an output from taking the place of a model.

#ifndef STRIDER_CLI_COMMON_MODEL_FILES_H_
#define STRIDER_CLI_COMMON_MODEL_FILES_H_

#include <string>
#include <vector>

namespace strider::cli {

// Whether `path` is the file of `model`, or one that holds its weights.
bool IsFileOf(const std::string& model, const std::string& path);

// Whether it is that for any of `models`, or is named like such a file.
bool IsAModelsFile(const std::vector<std::string>& models,
                   const std::string& path);

}  // namespace strider::cli

#endif  // STRIDER_CLI_COMMON_MODEL_FILES_H_
