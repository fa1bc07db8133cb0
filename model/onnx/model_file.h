// An ONNX file, mapped or read into memory, and checked.

#ifndef STRIDER_MODEL_ONNX_MODEL_FILE_H_
#define STRIDER_MODEL_ONNX_MODEL_FILE_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strider/core/memory.h"
#include "strider/model/onnx/wire.h"

namespace strider::model {

inline constexpr int64_t kMaxNodes = 1'000'000;

// Closed with its last copy. Null, with errno set, if it cannot be opened.
using OpenFile = std::shared_ptr<const int>;
OpenFile OpenToRead(const std::filesystem::path& path);

// Whether all the bytes were there.
bool ReadAt(int file, int64_t offset, int64_t bytes, char* to);

using SharedBytes = std::shared_ptr<const Buffer>;
absl::StatusOr<SharedBytes> CopyBytes(std::string_view bytes);

// A model's files in memory, where nothing that happens on disk can touch them.
struct HeldFiles {
  std::string name;
  SharedBytes model;
  std::map<std::string, SharedBytes> data;  // By the model's name for each.
};

absl::StatusOr<HeldFiles> HoldFiles(const std::string& path);

// Keep one only while loading: to touch a mapping after its file has been cut
// short ends the process.
struct ModelFile {
  std::filesystem::path path;  // Absolute.
  OpenFile descriptor;
  std::shared_ptr<const char> mapping;
  int64_t size = 0;
  wire::Message model;              // Points into the mapping.
  const HeldFiles* held = nullptr;  // If so, nothing is read from disk.
};

absl::StatusOr<ModelFile> MapModelFile(const std::string& path);
absl::StatusOr<ModelFile> ParseHeld(const HeldFiles& held);

// The last value for `key` among the message's key-value `entries`, or "".
std::string LookUp(const wire::Message& message, wire::Tag entries,
                   std::string_view key);

// Refuses a file that is damaged or holds too much, before memory is taken for
// any of it: two bytes on disk can be hundreds in memory.
absl::Status CheckFile(std::string_view bytes);

// Refuses a graph that has too many around it. The model's own has depth 1.
absl::Status CheckGraphDepth(int depth);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_MODEL_FILE_H_
