// ReadClassFolders(), of labels.h.

#include <algorithm>
#include <filesystem>

#include "absl/strings/numbers.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/quantize/labels/labels.h"

namespace strider::model {
namespace {

namespace fs = std::filesystem;

std::string NameOf(const Label& label) {
  return fs::path(label.path).filename().string();
}

// Each with its place in sorted order, as in torchvision's ImageFolder.
absl::StatusOr<Labels> SortedFolders(const std::string& root) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(root, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  if (error) return Invalid("cannot list ", root, ": ", error.message());
  std::ranges::sort(entries);
  Labels labels;
  for (const fs::path& entry : entries) {
    // What Jupyter, git and macOS leave behind would shift every class.
    const std::string name = entry.filename().string();
    if (name.starts_with('.') || name == "__MACOSX") continue;
    if (fs::is_directory(entry, error)) {
      labels.paths.push_back({entry.string(), std::ssize(labels.paths)});
    } else {
      labels.unlabelled.push_back(entry.string());
    }
  }
  if (!labels.paths.empty()) return labels;
  return Invalid(root, " has no folders, but must have one for each class");
}

// The same, each of the class that its name is, if all are whole numbers.
std::optional<std::vector<Label>> ByNumber(std::vector<Label> folders) {
  for (Label& folder : folders) {
    if (!absl::SimpleAtoi(NameOf(folder), &folder.index) || folder.index < 0) {
      return std::nullopt;
    }
  }
  return folders;
}

}  // namespace

absl::StatusOr<Labels> ReadClassFolders(const std::string& root,
                                        const std::optional<Classes>& classes) {
  STRIDER_ASSIGN_OR_RETURN(Labels labels, SortedFolders(root));
  std::vector<Label>& folders = labels.paths;
  if (classes) {
    for (Label& folder : folders) {
      const absl::StatusOr<int64_t> index = classes->Find(NameOf(folder));
      STRIDER_RETURN_IF_ERROR(At(folder.path, index.status()));
      folder.index = *index;
    }
  } else if (const auto numbered = ByNumber(folders)) {
    const auto [taken, sorted] = std::ranges::mismatch(
        *numbered, folders, {}, &Label::index, &Label::index);
    if (taken != numbered->end()) {
      labels.notices.push_back(absl::StrCat(
          "Each folder's number is its class, although torchvision's "
          "ImageFolder would make ",
          Quoted(NameOf(*sorted)), " class ", sorted->index,
          ". For that order, give a file of classes."));
    }
    folders = *numbered;
  } else {
    labels.notices.push_back(absl::StrCat(
        "Classes follow the folders' names, from 0 for ",
        Quoted(NameOf(folders.front())), " to ", folders.back().index, " for ",
        Quoted(NameOf(folders.back())), "."));
  }
  return labels;
}

}  // namespace strider::model
