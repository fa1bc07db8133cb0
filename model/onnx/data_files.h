#ifndef STRIDER_MODEL_ONNX_DATA_FILES_H_
#define STRIDER_MODEL_ONNX_DATA_FILES_H_

#include <filesystem>
#include <set>
#include <string>

namespace strider::model {

// The other files in which the ONNX file at `path` says that it keeps weights.
// None if it cannot be read.
std::set<std::filesystem::path> DataFilesOf(const std::string& path);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_DATA_FILES_H_
