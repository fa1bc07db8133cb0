#include "strider/model/onnx/data_files.h"

#include <system_error>
#include <utility>
#include <vector>

#include "strider/model/graph/errors.h"
#include "strider/model/onnx/model_file.h"
#include "strider/model/onnx/schema.h"

namespace strider::model {
namespace {

namespace fs = std::filesystem;
using wire::Message;

struct DataFiles {
  void AddTensor(const Message& tensor) {
    if (tensor.Int(TensorProto::kDataLocation) != TensorProto::kExternal)
      return;
    locations.insert(LookUp(tensor, TensorProto::kExternalData, "location"));
  }

  void AddSparse(const Message& sparse) {
    AddTensor(sparse.Child(SparseTensorProto::kValues));
    AddTensor(sparse.Child(SparseTensorProto::kIndices));
  }

  void AddAttributes(const std::vector<Message>& attributes) {
    for (const Message& attribute : attributes) {
      AddTensor(attribute.Child(AttributeProto::kT));
      AddSparse(attribute.Child(AttributeProto::kSparseTensor));
      AddGraph(attribute.Child(AttributeProto::kG));
    }
  }

  void AddNodes(const std::vector<Message>& nodes) {
    for (const Message& node : nodes) {
      AddAttributes(node.Children(NodeProto::kAttribute));
    }
  }

  void AddGraph(const Message& graph) {
    for (const Message& tensor : graph.Children(GraphProto::kInitializer)) {
      AddTensor(tensor);
    }
    for (const auto& sparse : graph.Children(GraphProto::kSparseInitializer)) {
      AddSparse(sparse);
    }
    AddNodes(graph.Children(GraphProto::kNode));
  }

  std::set<std::string> locations;
};

bool IsInside(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace

std::set<std::string> DataLocationsOf(const Message& model) {
  DataFiles found;
  found.AddGraph(model.Child(ModelProto::kGraph));
  for (const Message& function : model.Children(ModelProto::kFunctions)) {
    found.AddNodes(function.Children(FunctionProto::kNode));
    found.AddAttributes(function.Children(FunctionProto::kDefaults));
  }
  return std::move(found.locations);
}

// Where links lead counts too. A model that is itself a link, as in a download
// cache, may also have its data beside the file that it leads to.
absl::StatusOr<fs::path> FindDataFile(const std::string& location,
                                      const fs::path& model_path) {
  const auto leaves = [&] {
    return Invalid("data file ", Quoted(location),
                   " is outside the model's folder");
  };
  const fs::path folder = model_path.parent_path();
  const fs::path given(location);
  if (given.is_absolute() || !IsInside((folder / given).lexically_normal(),
                                       folder.lexically_normal())) {
    return leaves();
  }
  std::error_code error;
  fs::path path = fs::canonical(folder / given, error);
  if (error || !fs::is_regular_file(path, error)) {
    return absl::NotFoundError(absl::StrCat(
        "data file ", Quoted(location), " is missing from the model's folder"));
  }
  if (!IsInside(path, fs::canonical(folder, error)) &&
      !IsInside(path, fs::canonical(model_path, error).parent_path())) {
    return leaves();
  }
  return path;
}

std::set<fs::path> DataFilesOf(const std::string& path) {
  const absl::StatusOr<ModelFile> file = MapModelFile(path);
  if (!file.ok()) return {};
  std::set<fs::path> files;
  for (const std::string& location : DataLocationsOf(file->model))
    files.insert(fs::path(path).parent_path() / location);
  return files;
}

}  // namespace strider::model
