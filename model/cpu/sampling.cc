// The plain kernels that read images between their pixels. Both write
// channels-last.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/cpu/kernels.h"

namespace strider::model {
namespace {

struct Tap {
  int64_t offset = 0;
  float weight = 1;
};

// Enough for a cubic in three dimensions.
using Taps = absl::InlinedVector<Tap, 64>;

// The pixel that stands for `i` of `size`, or -1 for a zero.
int64_t PixelFor(op::GridSample op, int64_t i, int64_t size) {
  using enum op::GridSample::Outside;
  if (i >= 0 && i < size) return i;
  if (op.outside == kZeros) return -1;
  if (op.outside == kBorder || size == 1) return i < 0 ? 0 : size - 1;
  const int64_t period = op.align_corners ? 2 * (size - 1) : 2 * size;
  i = (i % period + period) % period;
  return i < size ? i : period - i - (op.align_corners ? 0 : 1);
}

// Of a pixel at `distance`.
double WeightAt(nn::ResizeMode mode, double distance) {
  constexpr double kA = -0.75;
  const double d = std::abs(distance);
  if (mode == nn::ResizeMode::kNearest) return 1;
  if (mode == nn::ResizeMode::kLinear) return 1 - d;
  return d <= 1 ? ((kA + 2) * d - (kA + 3)) * d * d + 1
                : (((d - 5) * d + 8) * d - 4) * kA;
}

// Multiplies `taps` out with those along one more axis, at `where` of -1 to 1.
Taps WithAxis(op::GridSample op, const Taps& taps, float where, int64_t size,
              int64_t stride) {
  constexpr double kFar = 0x1p52;
  const auto length = static_cast<float>(size);
  const double x = op.align_corners ? (where + 1) / 2 * (length - 1)
                                    : ((where + 1) * length - 1) / 2;
  const double near = std::fmax(-kFar, std::fmin(x, kFar));
  const int count = op.mode == nn::ResizeMode::kNearest  ? 1
                    : op.mode == nn::ResizeMode::kLinear ? 2
                                                         : 4;
  const auto first = static_cast<int64_t>(
      count == 1 ? std::rint(near) : std::floor(near) - (count == 4 ? 1 : 0));
  Taps product;
  for (int64_t i = first; i < first + count; ++i) {
    const int64_t pixel = PixelFor(op, i, size);
    if (pixel < 0) continue;
    const auto weight = static_cast<float>(WeightAt(op.mode, near - i));
    for (const Tap& tap : taps) {
      product.push_back({tap.offset + pixel * stride, tap.weight * weight});
    }
  }
  return product;
}

// A region's bins along one axis.
struct Bins {
  Bins(const op::RoiAlign& op, float from, float to, int64_t count) {
    const float shift = op.half_pixel ? 0.5F : 0;
    start = from * op.scale - shift;
    const float length = to * op.scale - shift - start;
    size = (op.half_pixel ? length : std::max(length, 1.0F)) / count;
    samples = op.samples > 0 ? op.samples : std::max(0.0F, std::ceil(size));
  }

  // The two pixels around a sample, unless it is outside the image.
  std::optional<std::array<Tap, 2>> Around(int64_t bin, int64_t sample,
                                           int64_t pixels,
                                           int64_t stride) const {
    float x = start + bin * size + (sample + 0.5F) * size / samples;
    if (!(x >= -1 && x <= pixels)) return std::nullopt;
    x = std::max(x, 0.0F);
    const int64_t low = std::min(static_cast<int64_t>(x), pixels - 1);
    const int64_t high = std::min(low + 1, pixels - 1);
    const float part = high > low ? x - low : 0;
    return std::array<Tap, 2>{
        {{low * stride, 1 - part}, {high * stride, part}}};
  }

  float start;
  float size;
  float samples;  // A whole number.
};

// ONNX's maximum is of the four weighted corners, not of their sum.
void PoolBin(bool is_max, const ConstTensorView& images, const float* image,
             const std::array<Bins, 2>& bins, int64_t y, int64_t x, float* to) {
  const Shape& shape = images.shape();
  const auto stride = [&](int i) { return shape.Stride(i, images.layout()); };
  const int64_t channels = shape[1];
  const int64_t channel_stride = stride(1);
  const auto rows = static_cast<int64_t>(bins[0].samples);
  const auto columns = static_cast<int64_t>(bins[1].samples);
  const int64_t samples = rows * columns;
  // A float would drift over a large bin.
  std::array<double, 256> totals;
  for (int64_t first = 0; first < channels; first += std::ssize(totals)) {
    const int64_t count = std::min<int64_t>(totals.size(), channels - first);
    std::fill_n(totals.begin(), count, is_max && samples > 0 ? -INFINITY : 0);
    const auto add = [&](Tap a, Tap b) {
      const float* from = image + a.offset + b.offset + first * channel_stride;
      const float weight = a.weight * b.weight / (is_max ? 1 : samples);
      for (int64_t c = 0; c < count; ++c) {
        const double value = weight * from[c * channel_stride];
        totals[c] = is_max ? std::max(totals[c], value) : totals[c] + value;
      }
    };
    int64_t inside = 0;
    for (int64_t row = 0; row < rows; ++row) {
      const auto down = bins[0].Around(y, row, shape[2], stride(2));
      for (int64_t column = 0; down && column < columns; ++column) {
        const auto across = bins[1].Around(x, column, shape[3], stride(3));
        if (!across) continue;
        ++inside;
        for (const Tap a : *down) {
          for (const Tap b : *across) add(a, b);
        }
      }
    }
    // A sample outside the image is 0.
    for (int64_t c = 0; is_max && inside < samples && c < count; ++c)
      totals[c] = std::max(totals[c], 0.0);
    std::copy_n(totals.begin(), count, to + first);
  }
}

}  // namespace

absl::Status Run(op::GridSample op, const KernelArgs& args) {
  const ConstTensorView& images = args.in[0];
  const Shape& shape = images.shape();
  const auto stride = [&](int i) { return shape.Stride(i, images.layout()); };
  const int axes = shape.rank() - 2;
  const int64_t channels = shape[1];
  const int64_t channel_stride = stride(1);
  const int64_t width = args.out[0].shape()[axes + 1];
  const int64_t points = args.out[0].shape().num_elements() / channels;
  return args.context.ParallelFor(
      {.name = "grid_sample", .tasks = points / width},
      [&](int64_t row, std::byte* /*scratch*/) {
        for (int64_t i = row * width; i < (row + 1) * width; ++i) {
          const float* where = args.in[1].data<float>() + i * axes;
          Taps taps = {{i / (points / shape[0]) * stride(0)}};
          for (int a = 0; a < axes; ++a) {
            const int axis = axes + 1 - a;
            taps = WithAxis(op, taps, where[a], shape[axis], stride(axis));
          }
          float* to = args.out[0].data<float>() + i * channels;
          std::fill_n(to, channels, 0);
          for (const auto [offset, weight] : taps) {
            const float* from = images.data<float>() + offset;
            for (int64_t c = 0; c < channels; ++c) {
              to[c] += weight * from[c * channel_stride];
            }
          }
        }
      });
}

absl::Status Run(const op::RoiAlign& op, const KernelArgs& args) {
  constexpr int kMostSamples = 1 << 12;
  const ConstTensorView& images = args.in[0];
  const Shape& output = args.out[0].shape();
  const int64_t* owners = args.in[2].data<int64_t>();
  const auto bins_of = [&](int64_t region) {
    const float* box = args.in[1].data<float>() + 4 * region;
    return std::array{Bins(op, box[1], box[3], output[2]),
                      Bins(op, box[0], box[2], output[3])};
  };
  for (int64_t region = 0; region < output[0]; ++region) {
    STRIDER_RETURN_IF_ERROR(
        CheckRange("a batch index", owners[region], 0, images.shape()[0] - 1));
    for (const Bins& bins : bins_of(region)) {
      STRIDER_RETURN_IF_ERROR(CheckRange("the number of samples across a bin",
                                         bins.samples, 0, kMostSamples));
    }
  }
  return args.context.ParallelFor(
      {.name = "roi_align", .tasks = output[0]},
      [&](int64_t region, std::byte* /*scratch*/) {
        const std::array<Bins, 2> bins = bins_of(region);
        const float* image =
            images.data<float>() +
            owners[region] * images.shape().Stride(0, images.layout());
        const int64_t count = output[2] * output[3];
        for (int64_t i = 0; i < count; ++i) {
          PoolBin(op.is_max, images, image, bins, i / output[3], i % output[3],
                  args.out[0].data<float>() + (region * count + i) * output[1]);
        }
      });
}

}  // namespace strider::model
