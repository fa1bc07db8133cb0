#include "strider/model/onnx/data_files.h"

#include "strider/model/onnx/model_file.h"

namespace strider::model {

std::set<std::filesystem::path> DataFilesOf(const std::string& path) {
  std::set<std::filesystem::path> files;
  const absl::StatusOr<ModelFile> file = ReadModelFile(path);
  if (!file.ok()) return files;
  const auto add = [&](const proto::TensorProto& tensor) {
    for (const auto& entry : tensor.external_data()) {
      if (entry.key() != "location") continue;
      files.insert(std::filesystem::path(path).parent_path() / entry.value());
    }
  };
  for (const auto& tensor : file->model.graph().initializer()) add(tensor);
  for (const auto& node : file->model.graph().node()) {
    for (const auto& attribute : node.attribute()) add(attribute.t());
  }
  return files;
}

}  // namespace strider::model
