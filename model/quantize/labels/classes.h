// A file with the names of a model's classes, one a line and in order.

#ifndef STRIDER_MODEL_QUANTIZE_LABELS_CLASSES_H_
#define STRIDER_MODEL_QUANTIZE_LABELS_CLASSES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"

namespace strider::model {

class Classes {
 public:
  // Empty lines, comments and a heading are not classes.
  static absl::StatusOr<Classes> Read(const std::string& path);

  const std::string& path() const { return path_; }
  int64_t size() const { return std::ssize(lines_); }
  const std::string& name(int64_t index) const { return lines_[index]; }

  // The class of a name, or of its number unless the names are numbers too. A
  // whole line wins over a part of one, such as "n01440764" or "tench" of
  // "n01440764 tench, Tinca tinca", or one in another letter case.
  absl::StatusOr<int64_t> Find(const std::string& name) const;

  // Shows the user both ends, where a line that was taken wrongly would stand.
  std::string Notice() const;

 private:
  using Index = absl::flat_hash_map<std::string, std::vector<int64_t>>;

  void Add(const std::string& line);

  std::string path_;
  std::vector<std::string> lines_;
  Index exact_;
  Index loose_;
  bool named_by_numbers_ = false;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_LABELS_CLASSES_H_
