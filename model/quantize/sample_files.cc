#include "strider/model/quantize/sample_files.h"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "strider/core/io/npy_rows.h"
#include "strider/core/npy.h"
#include "strider/core/status_macros.h"
#include "strider/model/analysis/input_types.h"
#include "strider/model/graph/errors.h"
#include "strider/model/quantize/images.h"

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

class Catalog {
 public:
  Catalog(const Graph& graph, const ImageOptions& options)
      : graph_(graph), options_(options) {}

  // Whether it is a file of samples.
  absl::StatusOr<bool> Add(const std::string& path) {
    std::error_code ignored;
    // macOS leaves a "._name" beside each file that it copies.
    if (!fs::is_regular_file(path, ignored) ||
        fs::path(path).filename().string().starts_with("._")) {
      return false;
    }
    if (absl::EndsWithIgnoreCase(path, ".npy")) {
      STRIDER_RETURN_IF_ERROR(AddArray(path));
      return true;
    }
    if (!IsImage(path)) return false;
    if (!contents_->images) STRIDER_RETURN_IF_ERROR(PrepareForImages());
    contents_->files.push_back({path, Kind::kImage, count_++});
    return true;
  }

  SampleFiles Finish() const {
    SampleFiles result = {
        .samples = {count_, [contents = contents_](int64_t i) {
                      return contents->Read(i);
                    }}};
    const bool normalized = !options_.mean.empty() || !options_.std.empty();
    if (contents_->images && !normalized) {
      result.notices.push_back("Images are normalized as for ImageNet, with " +
                               contents_->images->Normalization() + ".");
    } else if (!contents_->images && (normalized || options_.resize)) {
      result.notices.emplace_back(
          "Arrays are used as they are: resize, mean and std are for images.");
    }
    return result;
  }

 private:
  enum class Kind { kImage, kArray, kBatch };

  struct File {
    std::string path;
    Kind kind;
    int64_t first;  // The index of its first sample.
  };

  struct Contents {
    absl::StatusOr<Tensor> ReadFrom(const File& file, int64_t index) const {
      if (file.kind == Kind::kImage) return images->Read(file.path);
      if (file.kind == Kind::kBatch) {
        return internal::ReadNpyRow(file.path, index - file.first);
      }
      STRIDER_ASSIGN_OR_RETURN(const Tensor array, ReadNpy(file.path));
      return Tensor::CopyOf(
          {array.view().raw_data(), array.dtype(), BatchOfOne(array.shape())},
          Layout::kContiguous);
    }

    absl::StatusOr<std::vector<Tensor>> Read(int64_t index) const {
      const auto after =
          std::ranges::upper_bound(files, index, {}, &File::first);
      if (after == files.begin()) return Invalid("there is no sample ", index);
      STRIDER_ASSIGN_OR_RETURN(Tensor tensor, ReadFrom(after[-1], index));
      std::vector<Tensor> sample;
      sample.push_back(std::move(tensor));
      return sample;
    }

    std::vector<File> files;
    std::optional<ImageReader> images;
  };

  static Shape BatchOfOne(const Shape& sample) {
    std::vector<int64_t> dims = {1};
    dims.insert(dims.end(), sample.dims().begin(), sample.dims().end());
    return Shape(dims);
  }

  const DeclaredType& input() const {
    return *graph_.values[graph_.inputs[0]].declared;
  }

  // The model must take it, whatever its batch size, and so all that follow.
  absl::Status CheckShape(Shape shape) {
    const auto& axes = input().axes;
    shape[0] = axes && !axes->empty() ? axes->front().size.value_or(1) : 1;
    STRIDER_RETURN_IF_ERROR(InputTypes::Choose(graph_, {shape}).status());
    if (!shape_) shape_ = shape;
    if (shape == *shape_) return absl::OkStatus();
    return Invalid("it makes inputs of ", shape, " but earlier files make ",
                   shape_->ToString());
  }

  absl::Status AddArray(const std::string& path) {
    STRIDER_ASSIGN_OR_RETURN(const internal::NpyType type,
                             internal::ReadNpyType(path));
    if (type.dtype != input().dtype) {
      return Invalid(path, " holds ", type.dtype, " but the model takes ",
                     input().dtype);
    }
    const int rank = type.shape.rank();
    const bool single =
        rank == 0 || (input().axes && rank + 1 == std::ssize(*input().axes));
    const Shape batch = single ? BatchOfOne(type.shape) : type.shape;
    STRIDER_RETURN_IF_ERROR(At(path, CheckShape(batch)));
    contents_->files.push_back(
        {path, single ? Kind::kArray : Kind::kBatch, count_});
    count_ += batch[0];
    return absl::OkStatus();
  }

  absl::Status PrepareForImages() {
    Shape shape = options_.shape.value_or(Shape());
    if (!options_.shape) {
      STRIDER_ASSIGN_OR_RETURN(const InputTypes own,
                               InputTypes::Choose(graph_, {}));
      shape = own.types[0].shape;
    }
    STRIDER_ASSIGN_OR_RETURN(contents_->images,
                             ImageReader::Create(shape, options_));
    return CheckShape(shape);
  }

  const Graph& graph_;
  const ImageOptions& options_;
  const std::shared_ptr<Contents> contents_ = std::make_shared<Contents>();
  int64_t count_ = 0;
  std::optional<Shape> shape_;
};

}  // namespace

absl::StatusOr<SampleFiles> OpenSamples(const std::vector<std::string>& paths,
                                        const Model& model,
                                        const ImageOptions& options) {
  const Graph& graph = ModelAccess::GraphOf(model);
  STRIDER_RETURN_IF_ERROR(CheckInputCount(graph, 1));
  Catalog catalog(graph, options);
  constexpr int64_t kNamed = 3;
  std::vector<std::string> named;
  int64_t skipped = 0;
  for (const std::string& path : paths) {
    std::error_code error;
    const bool is_folder = fs::is_directory(path, error);
    if (error) return absl::ErrnoToStatus(error.value(), "cannot read " + path);
    if (!is_folder) {
      STRIDER_ASSIGN_OR_RETURN(const bool added, catalog.Add(path));
      if (added) continue;
      return Invalid(path, " must be a folder, or a JPEG, PNG or .npy file");
    }
    STRIDER_ASSIGN_OR_RETURN(const std::vector<std::string> files,
                             FilesIn(path));
    const bool has_images = std::ranges::any_of(files, IsImage);
    for (const std::string& file : files) {
      const absl::StatusOr<bool> added = catalog.Add(file);
      // Beside images, an array that does not suit is just another file.
      if (!added.ok() && (!has_images || IsImage(file))) return added.status();
      if (!added.value_or(false) && ++skipped <= kNamed) named.push_back(file);
    }
  }
  SampleFiles result = catalog.Finish();
  if (result.samples.count == 0) {
    return Invalid("there is no JPEG, PNG or .npy sample in ",
                   absl::StrJoin(paths, ", "));
  }
  if (skipped > 0) {
    result.notices.push_back(absl::StrCat(
        "Skipped ", skipped, skipped == 1 ? " file" : " files",
        " without samples for the model: ", absl::StrJoin(named, ", "),
        skipped > kNamed ? " and more." : "."));
  }
  return result;
}

}  // namespace strider::model
