#include "strider/model/onnx/data_files.h"

#include "strider/model/onnx/model_file.h"
#include "strider/model/onnx/schema.h"

namespace strider::model {

std::set<std::filesystem::path> DataFilesOf(const std::string& path) {
  std::set<std::filesystem::path> files;
  const absl::StatusOr<ModelFile> file = MapModelFile(path);
  if (!file.ok()) return files;
  const auto add = [&](const wire::Message& tensor) {
    const std::string name =
        LookUp(tensor, TensorProto::kExternalData, "location");
    if (!name.empty()) {
      files.insert(std::filesystem::path(path).parent_path() / name);
    }
  };
  const wire::Message graph = file->model.Child(ModelProto::kGraph);
  for (const auto& tensor : graph.Children(GraphProto::kInitializer))
    add(tensor);
  for (const auto& node : graph.Children(GraphProto::kNode)) {
    for (const auto& attribute : node.Children(NodeProto::kAttribute)) {
      add(attribute.Child(AttributeProto::kT));
    }
  }
  return files;
}

}  // namespace strider::model
