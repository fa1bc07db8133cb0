#include "strider/model/quantize/sample_catalog.h"

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>

#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/quantize/arrays.h"
#include "strider/model/quantize/images.h"
#include "strider/model/quantize/pixels/image_file.h"

namespace strider::model {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<std::vector<std::string>> FilesIn(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error)) {
    std::error_code ignored;
    if (!entry->is_directory(ignored) || entry->is_symlink(ignored)) {
      files.push_back(entry->path().string());
    }
  }
  if (error) return Invalid("cannot list ", folder, ": ", error.message());
  std::ranges::sort(files);
  return files;
}

bool IsArrayFile(const std::string& path) { return IsNpy(path) || IsNpz(path); }

std::string SkippedNotice(absl::Span<const std::string> files) {
  constexpr size_t kNamed = 3;
  return absl::StrCat("Skipped ", files.size(),
                      files.size() == 1 ? " file" : " files",
                      " without samples for the model: ",
                      absl::StrJoin(files.subspan(0, kNamed), ", "),
                      files.size() > kNamed ? " and more." : ".");
}

}  // namespace

struct SampleCatalog::Files {
  struct File {
    std::string path;
    int64_t first;                    // The index of its first sample.
    std::optional<ArrayFile> arrays;  // Absent for an image.
  };

  absl::StatusOr<std::vector<Tensor>> Read(int64_t index) {
    File& file = std::ranges::upper_bound(all, index, {}, &File::first)[-1];
    if (file.arrays) {
      const std::scoped_lock lock(mutex);
      if (open != nullptr && open != &*file.arrays) open->Close();
      open = &*file.arrays;
      return open->Read(index - file.first);
    }
    STRIDER_ASSIGN_OR_RETURN(Tensor tensor, images->Read(file.path));
    std::vector<Tensor> sample;
    sample.push_back(std::move(tensor));
    return sample;
  }

  std::vector<File> all;
  std::optional<ImageReader> images;
  std::mutex mutex;
  ArrayFile* open = nullptr;  // Only the last that was read stays open.
};

SampleCatalog::SampleCatalog(const Graph& graph, const ImageOptions& options)
    : graph_(graph), options_(options), files_(std::make_shared<Files>()) {}

absl::Status SampleCatalog::Add(const std::string& path) {
  std::error_code error;
  const bool is_folder = fs::is_directory(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot read " + path);
  if (is_folder) return AddFolder(path);
  if (IsOfAKindToRead(path)) return AddFile(path);
  return Invalid(path, " must be a folder or ", KindsToRead());
}

absl::Status SampleCatalog::AddFolder(const std::string& folder) {
  STRIDER_ASSIGN_OR_RETURN(const std::vector<std::string> files,
                           FilesIn(folder));
  const bool has_images = std::ranges::any_of(files, [&](const auto& file) {
    return !IsArrayFile(file) && IsOfAKindToRead(file);
  });
  for (const std::string& file : files) {
    if (IsOfAKindToRead(file)) {
      const absl::Status status = AddFile(file);
      if (status.ok()) continue;
      // Beside images, an array that does not suit is just another file.
      if (!has_images || !IsArrayFile(file)) return status;
    }
    Skip(file);
  }
  return absl::OkStatus();
}

absl::Status SampleCatalog::AddFile(const std::string& path) {
  if (IsArrayFile(path)) {
    STRIDER_ASSIGN_OR_RETURN(ArrayFile arrays, ArrayFile::Open(path, graph_));
    const int64_t first = count_;
    if (__builtin_add_overflow(first, arrays.count(), &count_)) {
      return Invalid(path, " makes more samples than can be counted");
    }
    files_->all.push_back({path, first, std::move(arrays)});
    return absl::OkStatus();
  }
  if (!files_->images) {
    STRIDER_ASSIGN_OR_RETURN(
        files_->images,
        ImageReader::Create(graph_.values[graph_.inputs[0]], options_));
  }
  files_->all.push_back({path, count_++});
  return absl::OkStatus();
}

bool SampleCatalog::IsOfAKindToRead(const std::string& path) const {
  std::error_code ignored;
  // macOS leaves a "._name" beside each file that it copies.
  if (!fs::is_regular_file(path, ignored) ||
      fs::path(path).filename().string().starts_with("._")) {
    return false;
  }
  return IsNpz(path) ||
         (graph_.inputs.size() == 1 && (IsNpy(path) || IsImage(path)));
}

std::string SampleCatalog::KindsToRead() const {
  if (graph_.inputs.size() == 1) {
    return absl::StrCat("a .npy or .npz file, or an image in ", kImageFormats);
  }
  const auto name = [&](std::string* out, ValueId input) {
    absl::StrAppend(out, graph_.values[input].name);
  };
  return absl::StrCat("a .npz file with an array for each input (",
                      Printable(absl::StrJoin(graph_.inputs, ", ", name)), ")");
}

absl::StatusOr<SampleFiles> SampleCatalog::Finish(
    const std::string& origin) const {
  if (count_ == 0) {
    return Invalid("there is no sample in ", origin, ": that would be ",
                   KindsToRead());
  }
  const auto read = [files = files_, count = count_](
                        int64_t index) -> absl::StatusOr<std::vector<Tensor>> {
    STRIDER_RETURN_IF_ERROR(CheckRange("the sample", index, 0, count - 1));
    return files->Read(index);
  };
  SampleFiles result = {.samples = {count_, read}};
  if (files_->images) {
    result.notices = files_->images->Notices();
  } else if (!options_.mean.empty() || !options_.std.empty() ||
             options_.resize || options_.bgr ||
             options_.fit != ImageFit::kCrop) {
    result.notices.emplace_back(
        "Arrays are used as they are: fit, resize, mean, std and bgr are for "
        "images.");
  }
  if (!skipped_.empty()) result.notices.push_back(SkippedNotice(skipped_));
  return result;
}

}  // namespace strider::model
