// Parses an ONNX file, stepping over the bytes of its large weights.

#ifndef STRIDER_MODEL_ONNX_MODEL_FILE_H_
#define STRIDER_MODEL_ONNX_MODEL_FILE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/onnx/schema.h"

namespace strider::model {

struct FileRange {
  int64_t offset = 0;
  int64_t size = 0;
};

struct ModelFile {
  proto::ModelProto model;
  // By initializer: where the raw_data lies that was left out of `model`.
  std::vector<std::optional<FileRange>> raw_data;
};

absl::StatusOr<ModelFile> ReadModelFile(const std::string& path);

// The value for `key` in the node's metadata_props, or "".
std::string NodeMetadata(const proto::NodeProto& node, const std::string& key);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_MODEL_FILE_H_
