// The other files in which an ONNX model keeps weights.

#ifndef STRIDER_MODEL_ONNX_DATA_FILES_H_
#define STRIDER_MODEL_ONNX_DATA_FILES_H_

#include <filesystem>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "strider/model/onnx/wire.h"

namespace strider::model {

// As the model names them.
std::set<std::string> DataLocationsOf(const wire::Message& model);

// Refuses one that is missing, or is outside the model's folder.
absl::StatusOr<std::filesystem::path> FindDataFile(
    const std::string& location, const std::filesystem::path& model_path);

// Those of the ONNX file at `path`, unchecked. None if it cannot be read.
std::set<std::filesystem::path> DataFilesOf(const std::string& path);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_DATA_FILES_H_
