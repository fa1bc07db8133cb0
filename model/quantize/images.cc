#include "strider/model/quantize/images.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/model/analysis/input_types.h"
#include "strider/model/graph/errors.h"
#include "strider/model/quantize/pixels/fit.h"
#include "strider/model/quantize/pixels/image_file.h"

namespace strider::model {
namespace {

constexpr int64_t kLongestSide = 1 << 14;

using Sizes = std::vector<std::optional<int64_t>>;  // Absent where open.

absl::StatusOr<Sizes> SizesOfInput(const Graph& graph,
                                   const ImageOptions& options) {
  const std::optional<Shape>& given = options.shape;
  const auto& axes = graph.values[graph.inputs[0]].declared->axes;
  if (given) {
    // Images come one at a time, so the size of a batch is the model's affair.
    Shape shape = *given;
    if (shape.rank() == 4 && axes && !axes->empty()) {
      shape[0] = axes->front().size.value_or(1);
    }
    STRIDER_RETURN_IF_ERROR(InputTypes::Choose(graph, {shape}).status());
    return Sizes(shape.dims().begin(), shape.dims().end());
  }
  if (!axes && options.size) return Sizes{1, 3, std::nullopt, std::nullopt};
  if (!axes) return Invalid("the model has no shape for its input: give one");
  Sizes sizes;
  for (const DeclaredAxis& axis : *axes) sizes.push_back(axis.size);
  return sizes;
}

std::string Describe(const Sizes& sizes) {
  if (sizes.empty()) return "a scalar";
  return absl::StrJoin(sizes, "x", [](std::string* out, const auto& size) {
    absl::StrAppend(out, size ? absl::StrCat(*size) : "?");
  });
}

absl::StatusOr<std::vector<float>> ForEachChannel(const char* name,
                                                  std::vector<float> values,
                                                  int64_t channels,
                                                  float neutral) {
  if (values.size() > 1 && std::ssize(values) != channels) {
    return Invalid(name, " has ", values.size(),
                   " values but must have 1, or one for each of the input's ",
                   channels, " channel(s)");
  }
  if (!std::ranges::all_of(values, [](float x) { return std::isfinite(x); })) {
    return Invalid(name, " is ", absl::StrJoin(values, ","),
                   " but must be finite");
  }
  const float first = values.empty() ? neutral : values[0];
  values.resize(channels, first);
  return values;
}

}  // namespace

absl::StatusOr<ImageReader> ImageReader::Create(const Value& input,
                                                const ImageOptions& options) {
  const Graph graph = {.values = {input}, .inputs = {0}};
  ImageReader reader;
  reader.options_ = options;
  reader.dtype_ = input.declared->dtype;
  STRIDER_RETURN_IF_ERROR(reader.ChooseAxes(graph));
  STRIDER_RETURN_IF_ERROR(reader.CheckFit());
  STRIDER_RETURN_IF_ERROR(reader.ChooseNormalization());
  return reader;
}

absl::Status ImageReader::ChooseAxes(const Graph& graph) {
  STRIDER_ASSIGN_OR_RETURN(const Sizes sizes, SizesOfInput(graph, options_));
  absl::Status unsuitable = Invalid(
      "the input is ", Describe(sizes),
      " but images need NxCxHxW or NxHxWxC, with or without N, with 1 or 3 "
      "channels and sides up to ",
      kLongestSide);
  if (sizes.size() != 3 && sizes.size() != 4) return unsuitable;
  batched_ = sizes.size() == 4;
  const auto* axes = &sizes[batched_ ? 1 : 0];
  const auto is_channels = [](auto size) { return size == 1 || size == 3; };
  const auto is_side = [](auto size) {
    return !size || (size >= 1 && size <= kLongestSide);
  };
  channels_first_ = is_channels(axes[0]);
  channels_ = axes[channels_first_ ? 0 : 2].value_or(0);
  height_ = axes[channels_first_ ? 1 : 0];
  width_ = axes[channels_first_ ? 2 : 1];
  if (options_.size) {
    STRIDER_RETURN_IF_ERROR(
        CheckRange("the height", options_.size->height, 1, kLongestSide));
    STRIDER_RETURN_IF_ERROR(
        CheckRange("the width", options_.size->width, 1, kLongestSide));
    height_ = options_.size->height;
    width_ = options_.size->width;
  }
  if (!is_channels(channels_) || !is_side(height_) || !is_side(width_)) {
    return unsuitable;
  }
  if (options_.bgr && channels_ == 1) {
    return Invalid("bgr needs 3 channels but the input is ", Describe(sizes));
  }
  return absl::OkStatus();
}

absl::Status ImageReader::CheckFit() const {
  const bool fixed = height_ && width_;
  const bool crops = options_.fit == ImageFit::kCrop;
  if (!fixed && !crops) {
    return Invalid(
        "there is no size to fit images to, since the model leaves it open: "
        "give the input's shape or size");
  }
  if (!options_.resize) return absl::OkStatus();
  const int resize = *options_.resize;
  if (!height_ && !width_) return CheckRange("resize", resize, 1, kLongestSide);
  if (!fixed || !crops) {
    return Invalid("resize is ", resize,
                   " but is only for images that are cropped, or whose sides "
                   "the model both leaves open");
  }
  const int64_t least = std::min(*height_, *width_);
  if (resize >= least && resize <= kLongestSide) return absl::OkStatus();
  return Invalid("resize is ", resize,
                 " but must be from the input's shorter side of ", least,
                 " to ", kLongestSide);
}

absl::Status ImageReader::ChooseNormalization() {
  const bool given = !options_.mean.empty() || !options_.std.empty();
  if (dtype_ == DType::kUInt8) {
    if (!given) return absl::OkStatus();
    return Invalid(
        "mean and std are for an input of floats, but the model takes uint8 "
        "levels as they are");
  }
  if (dtype_ != DType::kFloat32) {
    return Invalid("the input is ", dtype_,
                   " but images need float32 or uint8");
  }
  if (!given) {
    const bool colour = channels_ == 3;
    mean_ = colour ? std::vector{0.485F, 0.456F, 0.406F} : std::vector{0.449F};
    std_ = colour ? std::vector{0.229F, 0.224F, 0.225F} : std::vector{0.226F};
    return absl::OkStatus();
  }
  STRIDER_ASSIGN_OR_RETURN(mean_,
                           ForEachChannel("mean", options_.mean, channels_, 0));
  STRIDER_ASSIGN_OR_RETURN(std_,
                           ForEachChannel("std", options_.std, channels_, 1));
  if (std::ranges::min(std_) > 0) return absl::OkStatus();
  return Invalid("std is ", absl::StrJoin(options_.std, ","),
                 " but must be positive");
}

absl::StatusOr<Tensor> ImageReader::Read(const std::string& path) const {
  STRIDER_ASSIGN_OR_RETURN(Pixels image, ReadImage(path));
  if (channels_ == 1) {
    STRIDER_ASSIGN_OR_RETURN(image, ToGrey(image));
  }
  const absl::StatusOr<Pixels> fitted = Fit(image);
  STRIDER_RETURN_IF_ERROR(At("cannot scale " + path, fitted.status()));
  return ToTensor(*fitted);
}

absl::StatusOr<Pixels> ImageReader::Fit(const Pixels& image) const {
  const int64_t height = image.height();
  const int64_t width = image.width();
  if (!height_ && !width_) {
    return ScaleShorterSide(image,
                            options_.resize.value_or(std::min(height, width)));
  }
  if (!width_) {
    return Stretch(image, *height_, InProportion(width, *height_, height));
  }
  if (!height_) {
    return Stretch(image, InProportion(height, *width_, width), *width_);
  }
  if (options_.fit == ImageFit::kCrop) {
    return CropCentre(image, *height_, *width_, options_.resize);
  }
  return options_.fit == ImageFit::kLetterbox
             ? Letterbox(image, *height_, *width_)
             : Stretch(image, *height_, *width_);
}

absl::StatusOr<Tensor> ImageReader::ToTensor(const Pixels& pixels) const {
  const int64_t area = pixels.height() * pixels.width();
  std::vector<int64_t> dims = {pixels.height(), pixels.width()};
  dims.insert(channels_first_ ? dims.begin() : dims.end(), channels_);
  if (batched_) dims.insert(dims.begin(), 1);
  STRIDER_ASSIGN_OR_RETURN(Tensor tensor,
                           Tensor::Allocate(dtype_, Shape(dims)));
  float* floats = tensor.data<float>();
  uint8_t* bytes = tensor.data<uint8_t>();
  for (int64_t c = 0; c < channels_; ++c) {
    const int64_t colour = options_.bgr ? 2 - c : c;
    const uint8_t* from = pixels.at(0, 0) + colour;
    for (int64_t i = 0; i < area; ++i) {
      const uint8_t level = from[i * channels_];
      const int64_t to = channels_first_ ? c * area + i : i * channels_ + c;
      if (bytes != nullptr) {
        bytes[to] = level;
      } else {
        floats[to] = (level / 255.0F - mean_[colour]) / std_[colour];
      }
    }
  }
  return tensor;
}

std::vector<std::string> ImageReader::Notices() const {
  std::vector<std::string> notices;
  if (!mean_.empty() && options_.mean.empty() && options_.std.empty()) {
    notices.push_back(absl::StrCat(
        "Images are normalized as for ImageNet, with mean ",
        absl::StrJoin(mean_, ","), " and std ", absl::StrJoin(std_, ","), "."));
  }
  if (!height_ && !width_ && !options_.resize) {
    notices.emplace_back(
        "Images keep their own sizes, since the model leaves those open.");
  }
  return notices;
}

}  // namespace strider::model
