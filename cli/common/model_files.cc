#include "strider/cli/common/model_files.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/match.h"
#include "strider/model/onnx/data_files.h"

namespace strider::cli {

bool IsFileOf(const std::string& model, const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return false;
  std::set<std::filesystem::path> files = model::DataFilesOf(model);
  files.insert(model);
  return std::any_of(files.begin(), files.end(), [&](const auto& file) {
    return std::filesystem::equivalent(file, path, ignored);
  });
}

bool IsAModelsFile(const std::vector<std::string>& models,
                   const std::string& path) {
  for (const char* ending : {".onnx", ".onnx.data", ".onnx_data"}) {
    if (absl::EndsWithIgnoreCase(path, ending)) return true;
  }
  return std::any_of(models.begin(), models.end(),
                     [&](const auto& model) { return IsFileOf(model, path); });
}

}  // namespace strider::cli
