#include "strider/model/quantize/labels/text.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>

#include "absl/strings/ascii.h"
#include "strider/core/errors.h"
#include "strider/core/io/csv.h"

namespace strider::model {

absl::StatusOr<std::string> ReadText(const std::string& path) {
  constexpr size_t kMostBytes = size_t{64} << 20;
  absl::Status too_large =
      Invalid(path, " is above the limit of ", kMostBytes >> 20, " MiB");
  // A pipe has no size, and is read up to the limit.
  std::error_code no_size;
  if (std::filesystem::file_size(path, no_size) > kMostBytes && !no_size)
    return too_large;
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  char chunk[4096];
  while (file.read(chunk, sizeof(chunk)).gcount() > 0) {
    bytes.append(chunk, file.gcount());
    if (bytes.size() > kMostBytes) return too_large;
  }
  if (!file.eof()) {
    return absl::ErrnoToStatus(errno != 0 ? errno : EIO, "cannot read " + path);
  }
  if (bytes.starts_with("PK\3\4")) {
    return Invalid(path, " is a workbook or an archive; save it as CSV");
  }
  return NormalizeText(bytes);
}

std::optional<int> RankAsClassHeading(const std::string& cell) {
  static constexpr std::string_view kHeadings[] = {
      "classindex", "classidx", "classid",    "labelindex", "labelidx",
      "labelid",    "label",    "labels",     "class",      "classes",
      "target",     "category", "categories", "classname",  "classnames",
      "labelname",  "synset",   "wnid"};
  std::string letters = absl::AsciiStrToLower(cell);
  std::erase_if(letters, [](char c) { return !absl::ascii_isalnum(c); });
  const auto* found = std::ranges::find(kHeadings, letters);
  if (found == std::end(kHeadings)) return std::nullopt;
  return found - kHeadings;
}

}  // namespace strider::model
