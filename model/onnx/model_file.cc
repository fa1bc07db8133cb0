#include "strider/model/onnx/model_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <system_error>
#include <utility>
#include <vector>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/onnx/data_files.h"
#include "strider/model/onnx/schema.h"

namespace strider::model {
namespace {

absl::Status CheckFileSize(int64_t size) {
  if (size < std::numeric_limits<int>::max()) return absl::OkStatus();
  return Invalid("its ", size, " bytes are too many for an ONNX model: ",
                 "those are under 2 GiB");
}

absl::StatusOr<int64_t> SizeOfRegular(const OpenFile& file) {
  if (!file) return absl::ErrnoToStatus(errno, "cannot open it");
  struct stat about {};
  if (fstat(*file, &about) != 0 || !S_ISREG(about.st_mode)) {
    return Invalid("not a regular file");
  }
  return about.st_size;
}

absl::Status Parse(std::string_view bytes, ModelFile& file) {
  STRIDER_RETURN_IF_ERROR(CheckFile(bytes));
  file.size = std::ssize(bytes);
  file.model = wire::Message(bytes);
  return absl::OkStatus();
}

absl::StatusOr<SharedBytes> ReadWhole(const std::filesystem::path& path,
                                      bool is_model) {
  const OpenFile file = OpenToRead(path);
  STRIDER_ASSIGN_OR_RETURN(const int64_t size, SizeOfRegular(file));
  if (is_model) STRIDER_RETURN_IF_ERROR(CheckFileSize(size));
  STRIDER_ASSIGN_OR_RETURN(Buffer bytes, Buffer::Allocate(size));
  if (!ReadAt(*file, 0, size, bytes.data<char>()))
    return absl::DataLossError("cannot read it to its end");
  return std::make_shared<const Buffer>(std::move(bytes));
}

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

bool ReadAt(int file, int64_t offset, int64_t bytes, char* to) {
  for (int64_t done = 0, more = 0; done < bytes; done += more) {
    more = pread(file, to + done, bytes - done, offset + done);
    if (more <= 0) return false;
  }
  return true;
}

absl::StatusOr<ModelFile> MapModelFile(const std::string& path) {
  ModelFile file = {.descriptor = OpenToRead(path)};
  STRIDER_ASSIGN_OR_RETURN(const int64_t size, SizeOfRegular(file.descriptor));
  STRIDER_RETURN_IF_ERROR(CheckFileSize(size));
  if (size == 0) return CheckFile({});  // It cannot be mapped, and is no model.
  void* start =
      mmap(nullptr, size, PROT_READ, MAP_PRIVATE, *file.descriptor, 0);
  if (start == MAP_FAILED) {
    return absl::ErrnoToStatus(
        errno, errno == ENOMEM ? "out of memory to map it" : "cannot map it");
  }
  file.mapping.reset(static_cast<const char*>(start),
                     [=](const char*) { munmap(start, size); });
  STRIDER_RETURN_IF_ERROR(
      Parse(std::string_view(file.mapping.get(), size), file));
  // Weights are read later, when the working directory may have changed.
  std::error_code error;
  file.path = std::filesystem::absolute(path, error);
  if (error) return Invalid(error.message());
  return file;
}

absl::StatusOr<SharedBytes> CopyBytes(std::string_view bytes) {
  STRIDER_ASSIGN_OR_RETURN(Buffer copy, Buffer::Allocate(std::ssize(bytes)));
  std::ranges::copy(bytes, copy.data<char>());
  return std::make_shared<const Buffer>(std::move(copy));
}

absl::StatusOr<HeldFiles> HoldFiles(const std::string& path) {
  HeldFiles held = {.name = std::filesystem::path(path).stem()};
  STRIDER_ASSIGN_OR_RETURN(held.model, ReadWhole(path, /*is_model=*/true));
  STRIDER_ASSIGN_OR_RETURN(const ModelFile file, ParseHeld(held));
  std::error_code ignored;
  const auto absolute = std::filesystem::absolute(path, ignored);
  // Two locations may spell the name of one file.
  std::map<std::filesystem::path, SharedBytes> read;
  for (const std::string& location : DataLocationsOf(file.model)) {
    STRIDER_ASSIGN_OR_RETURN(const std::filesystem::path found,
                             FindDataFile(location, absolute));
    if (!read.contains(found)) {
      const auto bytes = ReadWhole(found, /*is_model=*/false);
      if (!bytes.ok())
        return At("data file " + Quoted(location), bytes.status());
      read[found] = *bytes;
    }
    held.data[location] = read[found];
  }
  return held;
}

absl::StatusOr<ModelFile> ParseHeld(const HeldFiles& held) {
  const int64_t size = held.model->size();
  STRIDER_RETURN_IF_ERROR(CheckFileSize(size));
  ModelFile file = {.path = held.name + ".onnx",
                    .mapping = {held.model, held.model->data<char>()},
                    .held = &held};
  STRIDER_RETURN_IF_ERROR(
      Parse(std::string_view(file.mapping.get(), size), file));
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

}  // namespace strider::model
