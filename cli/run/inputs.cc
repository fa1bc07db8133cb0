#include "strider/cli/run/inputs.h"

#include <algorithm>
#include <filesystem>

#include "strider/cli/common/model_flags.h"
#include "strider/cli/run/array_files.h"
#include "strider/core/npy.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/quantize/arrays.h"
#include "strider/model/quantize/pixels/image_file.h"

namespace strider::cli {
namespace {

// To look into a pipe would be to take its first bytes away.
bool IsAnImage(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored)
             ? model::IsImage(path)
             : model::IsNamedAsImage(path);
}

absl::StatusOr<std::vector<Tensor>> ReadNpz(const ArrayFiles& file) {
  STRIDER_ASSIGN_OR_RETURN(auto arrays, file.Read());
  std::vector<Tensor> tensors;
  for (std::optional<Tensor>& array : arrays) {
    if (!array) {
      return Invalid(file.paths[0], " has no array named after the input ",
                     model::Quoted(file.names[tensors.size()]));
    }
    tensors.push_back(*std::move(array));
  }
  return tensors;
}

}  // namespace

absl::StatusOr<RunInputs> RunInputs::Open(const std::string& model,
                                          const std::vector<std::string>& paths,
                                          const ImageFlags& flags) {
  STRIDER_ASSIGN_OR_RETURN(const model::ImageOptions options,
                           ImageOptionsOf(flags));
  const size_t images = std::ranges::count_if(paths, IsAnImage);
  if (images == 0 && flags.any()) {
    return Invalid(
        "--size, --fit, --resize, --mean, --std and --bgr are for images, but "
        "--input has none");
  }
  // A built-in model is made for the shape of its input, so arrays come first.
  std::vector<std::optional<Tensor>> arrays(paths.size());
  std::vector<Shape> shapes = ShapesForBuiltIn(options);
  for (size_t i = 0; i < paths.size(); ++i) {
    if (IsAnImage(paths[i]) || model::IsNpz(paths[i])) continue;
    STRIDER_ASSIGN_OR_RETURN(arrays[i], ReadNpy(paths[i]));
    shapes.push_back(arrays[i]->shape());
  }
  STRIDER_ASSIGN_OR_RETURN(model::Model opened, OpenModel(model, shapes));
  RunInputs inputs(std::move(opened));
  ArrayFiles files = {"--input", "input", paths, inputs.model_.input_names()};
  if (files.is_npz()) {
    STRIDER_ASSIGN_OR_RETURN(inputs.tensors_, ReadNpz(files));
    STRIDER_ASSIGN_OR_RETURN(const auto built_in,
                             OpenBuiltIn(model, {inputs.tensors_[0].shape()}));
    if (built_in) inputs.model_ = *built_in;
    return inputs;
  }
  if (files.names.size() == 1 && images == paths.size() && images > 1) {
    inputs.further_images_.assign(paths.begin() + 1, paths.end());
    files.paths.resize(1);
  }
  STRIDER_RETURN_IF_ERROR(files.CheckCount());
  for (size_t i = 0; i < files.paths.size(); ++i) {
    if (!arrays[i]) {
      STRIDER_ASSIGN_OR_RETURN(arrays[i],
                               inputs.ReadImage(i, paths[i], options));
    }
    inputs.tensors_.push_back(*std::move(arrays[i]));
  }
  return inputs;
}

absl::StatusOr<Tensor> RunInputs::ReadImage(
    size_t input, const std::string& path, const model::ImageOptions& options) {
  const model::Graph& graph = model::ModelAccess::GraphOf(model_);
  STRIDER_ASSIGN_OR_RETURN(
      reader_,
      model::ImageReader::Create(graph.values[graph.inputs[input]], options));
  notices_ = reader_->Notices();
  return reader_->Read(path);
}

absl::StatusOr<std::vector<ConstTensorView>> RunInputs::For(size_t run) {
  if (run > 0) {
    STRIDER_ASSIGN_OR_RETURN(tensors_[0],
                             reader_->Read(further_images_[run - 1]));
  }
  return std::vector<ConstTensorView>(tensors_.begin(), tensors_.end());
}

}  // namespace strider::cli
