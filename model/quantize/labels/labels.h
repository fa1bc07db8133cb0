// Which class each file is of, by a table or by the folder that it is in.

#ifndef STRIDER_MODEL_QUANTIZE_LABELS_LABELS_H_
#define STRIDER_MODEL_QUANTIZE_LABELS_LABELS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/quantize/labels/classes.h"

namespace strider::model {

struct Label {
  std::string path;  // A file or a folder, which exists.
  int64_t index;     // Of its class, from 0.
};

struct Labels {
  std::vector<Label> paths;
  std::vector<std::string> unlabelled;  // Files beside the class folders.
  std::vector<std::string> notices;
};

// A CSV file, in the order of its rows. Its files are beside it or in
// `folders`.
absl::StatusOr<Labels> ReadLabelTable(const std::string& path,
                                      const std::optional<Classes>& classes,
                                      const std::vector<std::string>& folders);

// The folders in `root`, in the order of their names.
absl::StatusOr<Labels> ReadClassFolders(const std::string& root,
                                        const std::optional<Classes>& classes);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_LABELS_LABELS_H_
