// An ONNX file, mapped into memory and checked.

#ifndef STRIDER_MODEL_ONNX_MODEL_FILE_H_
#define STRIDER_MODEL_ONNX_MODEL_FILE_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strider/model/onnx/wire.h"

namespace strider::model {

inline constexpr int64_t kMaxNodes = 1'000'000;

// Closed with its last copy. Null, with errno set, if it cannot be opened.
using OpenFile = std::shared_ptr<const int>;
OpenFile OpenToRead(const std::filesystem::path& path);

// Keep one only while loading: to touch a mapping after its file has been cut
// short ends the process.
struct ModelFile {
  std::filesystem::path path;  // Absolute.
  OpenFile descriptor;
  std::shared_ptr<const char> mapping;
  int64_t size = 0;
  wire::Message model;  // Points into the mapping.
};

absl::StatusOr<ModelFile> MapModelFile(const std::string& path);

// The last value for `key` among the message's key-value `entries`, or "".
std::string LookUp(const wire::Message& message, wire::Tag entries,
                   std::string_view key);

// Refuses a file that is damaged or holds too much, before memory is taken for
// any of it: two bytes on disk can be hundreds in memory.
absl::Status CheckFile(std::string_view bytes);

// Refuses a graph that has too many around it. The model's own has depth 1.
absl::Status CheckGraphDepth(int depth);

// The other files in which the ONNX file at `path` says that it keeps weights.
// None if it cannot be read.
std::set<std::filesystem::path> DataFilesOf(const std::string& path);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_MODEL_FILE_H_
