#include "strider/model/onnx/model_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <limits>
#include <system_error>
#include <utility>
#include <vector>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/onnx/schema.h"

namespace strider::model {
namespace {

using wire::Message;

struct DataFiles {
  void AddTensor(const Message& tensor) {
    const std::string name =
        LookUp(tensor, TensorProto::kExternalData, "location");
    if (!name.empty()) files.insert(folder / name);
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

  std::filesystem::path folder;
  std::set<std::filesystem::path> files;
};

}  // namespace

OpenFile OpenToRead(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return nullptr;
  return {new int(fd), [](const int* last) {
            close(*last);
            delete last;
          }};
}

absl::StatusOr<ModelFile> MapModelFile(const std::string& path) {
  ModelFile file = {.descriptor = OpenToRead(path)};
  if (!file.descriptor) return absl::ErrnoToStatus(errno, "cannot open it");
  const int fd = *file.descriptor;
  struct stat about {};
  if (fstat(fd, &about) != 0 || !S_ISREG(about.st_mode)) {
    return Invalid("not a regular file");
  }
  const size_t size = about.st_size;
  if (size >= std::numeric_limits<int>::max()) {
    return Invalid("its ", size, " bytes are too many for an ONNX model: ",
                   "those are under 2 GiB");
  }
  if (size == 0) return CheckFile({});  // It cannot be mapped, and is no model.
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (start == MAP_FAILED) {
    return absl::ErrnoToStatus(
        errno, errno == ENOMEM ? "out of memory to map it" : "cannot map it");
  }
  file.mapping.reset(static_cast<const char*>(start),
                     [=](const char*) { munmap(start, size); });
  const std::string_view bytes(file.mapping.get(), size);
  STRIDER_RETURN_IF_ERROR(CheckFile(bytes));
  file.size = std::ssize(bytes);
  file.model = wire::Message(bytes);
  // Weights are read later, when the working directory may have changed.
  std::error_code error;
  file.path = std::filesystem::absolute(path, error);
  if (error) return Invalid(error.message());
  return file;
}

std::string LookUp(const wire::Message& message, wire::Tag entries,
                   std::string_view key) {
  std::string value;
  for (const wire::Message& entry : message.Children(entries)) {
    if (entry.Bytes(StringStringEntryProto::kKey) != key) continue;
    value = entry.Bytes(StringStringEntryProto::kValue);
  }
  return value;
}

std::set<std::filesystem::path> DataFilesOf(const std::string& path) {
  const absl::StatusOr<ModelFile> file = MapModelFile(path);
  if (!file.ok()) return {};
  DataFiles found = {std::filesystem::path(path).parent_path()};
  found.AddGraph(file->model.Child(ModelProto::kGraph));
  for (const auto& function : file->model.Children(ModelProto::kFunctions)) {
    found.AddNodes(function.Children(FunctionProto::kNode));
    found.AddAttributes(function.Children(FunctionProto::kDefaults));
  }
  return std::move(found.files);
}

}  // namespace strider::model
