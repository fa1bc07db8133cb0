#include "strider/model/onnx/model_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <limits>
#include <system_error>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/onnx/schema.h"

namespace strider::model {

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
