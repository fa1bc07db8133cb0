#include "strider/model/quantize/images.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <memory>
#include <numeric>

#include "absl/strings/str_join.h"
#include "stb/stb_image.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"

namespace strider::model {
namespace {

constexpr int64_t kLongestSide = 1 << 14;
constexpr double kDefaultMargin = 256.0 / 224;

absl::StatusOr<std::vector<float>> ForEachChannel(const char* name,
                                                  std::vector<float> values,
                                                  int channels, float neutral) {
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

// The pixels along one axis that make one scaled pixel.
struct Taps {
  int64_t first;
  std::vector<float> weights;
};

// For the middle `count` of `size` pixels that are scaled by `scale`. This is
// bilinear, with a triangle that widens when shrinking, as in Pillow. Debian's
// stb_image_resize would do, but it aborts on one crop in thirty.
std::vector<Taps> CentreTaps(int size, int count, double scale) {
  const double radius = std::max(1.0, 1 / scale);
  std::vector<Taps> all(count);
  for (int i = 0; i < count; ++i) {
    const double centre = (size - 1) / 2.0 + (i - (count - 1) / 2.0) / scale;
    auto& [first, weights] = all[i];
    first = std::max<int64_t>(0, std::llround(std::ceil(centre - radius)));
    for (int64_t x = first; x < size; ++x) {
      const double distance = static_cast<double>(x) - centre;
      if (distance > radius) break;
      weights.push_back(static_cast<float>(radius - std::abs(distance)));
    }
    const float sum = std::accumulate(weights.begin(), weights.end(), 0.0F);
    for (float& weight : weights) weight /= sum;
  }
  return all;
}

}  // namespace

bool IsImage(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(4, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), 4);
  return start == "\x89PNG" || start.starts_with("\xFF\xD8\xFF");
}

absl::StatusOr<ImageReader> ImageReader::Create(const Shape& input,
                                                const ImageOptions& options) {
  const auto is_channels = [&](int axis) {
    return input.rank() == 4 && (input[axis] == 1 || input[axis] == 3);
  };
  const bool nchw = is_channels(1);
  const auto is_side = [&](int axis) {
    const int64_t size = input[nchw ? axis + 1 : axis];
    return size >= 1 && size <= kLongestSide;
  };
  if ((!nchw && !is_channels(3)) || !is_side(1) || !is_side(2)) {
    return Invalid("the input is ", input,
                   " but images need NxCxHxW or NxHxWxC, with 1 or 3 channels "
                   "and sides up to ",
                   kLongestSide);
  }
  ImageReader reader;
  reader.shape_ = input;
  reader.shape_[0] = 1;
  reader.layout_ = nchw ? Layout::kChannelsLast : Layout::kContiguous;
  reader.channels_ = static_cast<int>(input[nchw ? 1 : 3]);
  reader.height_ = static_cast<int>(input[nchw ? 2 : 1]);
  reader.width_ = static_cast<int>(input[nchw ? 3 : 2]);
  reader.resize_ = options.resize;
  const int least = std::min(reader.height_, reader.width_);
  if (options.resize &&
      (*options.resize < least || *options.resize > kLongestSide)) {
    return Invalid("resize is ", *options.resize,
                   " but must be from the input's shorter side of ", least,
                   " to ", kLongestSide);
  }
  if (options.mean.empty() && options.std.empty()) {
    const bool colour = reader.channels_ == 3;
    reader.mean_ =
        colour ? std::vector{0.485F, 0.456F, 0.406F} : std::vector{0.449F};
    reader.std_ =
        colour ? std::vector{0.229F, 0.224F, 0.225F} : std::vector{0.226F};
    return reader;
  }
  STRIDER_ASSIGN_OR_RETURN(
      reader.mean_, ForEachChannel("mean", options.mean, reader.channels_, 0));
  STRIDER_ASSIGN_OR_RETURN(
      reader.std_, ForEachChannel("std", options.std, reader.channels_, 1));
  if (std::ranges::min(reader.std_) <= 0) {
    return Invalid("std is ", absl::StrJoin(options.std, ","),
                   " but must be positive");
  }
  return reader;
}

absl::StatusOr<Tensor> ImageReader::Read(const std::string& path) const {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load(path.c_str(), &width, &height, nullptr, channels_),
      stbi_image_free);
  if (!pixels) {
    const char* reason = stbi_failure_reason();
    return Invalid("cannot decode ", path, ": ",
                   Printable(reason != nullptr ? reason : "unknown error"));
  }
  const double cover = std::max(1.0 * height_ / height, 1.0 * width_ / width);
  const double scale =
      resize_ ? std::max(cover, 1.0 * *resize_ / std::min(height, width))
              : cover * kDefaultMargin;
  const std::vector<Taps> rows = CentreTaps(height, height_, scale);
  const std::vector<Taps> columns = CentreTaps(width, width_, scale);
  STRIDER_ASSIGN_OR_RETURN(Tensor sample,
                           Tensor::Allocate(DType::kFloat32, shape_, layout_));
  float* to = sample.data<float>();
  std::vector<float> line(int64_t{width} * channels_);
  for (const Taps& row : rows) {
    std::ranges::fill(line, 0);
    const stbi_uc* from = pixels.get() + row.first * line.size();
    for (const float weight : row.weights) {
      for (float& level : line) level += weight * static_cast<float>(*from++);
    }
    for (const Taps& column : columns) {
      for (int c = 0; c < channels_; ++c) {
        float level = 0;
        for (int64_t x = column.first; const float weight : column.weights) {
          level += weight * line[x++ * channels_ + c];
        }
        *to++ = (level / 255 - mean_[c]) / std_[c];
      }
    }
  }
  return sample;
}

std::string ImageReader::Normalization() const {
  return absl::StrCat("mean ", absl::StrJoin(mean_, ","), " and std ",
                      absl::StrJoin(std_, ","));
}

}  // namespace strider::model
