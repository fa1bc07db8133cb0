// In the input's memory order, a tensor is planes of rows of pixels, and a
// pixel is the last axis if that is left alone, or else one element. Each tile
// of an output plane takes two passes: input rows are blended while they are
// still short, and then stretched straight into the output. So tiles share
// nothing.

#include "strider/ops/nn/cpu/resample.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "strider/core/arithmetic.h"
#include "strider/core/simd/dispatch.h"
#include "strider/ops/nn/cpu/drivers.h"

namespace strider::internal {
namespace {

constexpr int64_t kCacheLine = 64;
constexpr int32_t kOnlyFirst[kMostLanes] = {};
constexpr float kOnlyWeight[kMostLanes] = {1};

// By default, an axis of size 1.
struct Axis {
  Taps From(int64_t i, int64_t count) const {
    return {taps.first + i, taps.weights + i, taps.weight_step, taps.taps,
            count};
  }

  Taps taps = {kOnlyFirst, kOnlyWeight, 1, 1, 1};
  int64_t input = 1;
  int64_t output = 1;
  int64_t begin = 0;
  int64_t end = 1;
  int64_t input_step = 0;
  int64_t output_step = 0;
  bool identity = true;
};

struct Range {
  int64_t end() const { return begin + size; }

  int64_t begin;
  int64_t size;
};

// Piece number `index` of the outputs of `axis`.
Range Piece(const Axis& axis, int64_t size, int64_t index) {
  return {index * size, std::min(size, axis.output - index * size)};
}

// The part of `range` that is not extrapolated.
Range Inside(const Axis& axis, Range range) {
  const int64_t begin = std::max(range.begin, axis.begin);
  return {begin, std::min(range.end(), axis.end) - begin};
}

Range InputsOf(const Axis& axis, Range outputs) {
  const auto [low, high] = std::minmax(axis.taps.first[outputs.begin],
                                       axis.taps.first[outputs.end() - 1]);
  return {low, high - low + axis.taps.taps};
}

ByteCoding CodingOf(DType dtype, int32_t zero_point) {
  const int32_t flip = dtype == DType::kInt8 ? 128 : 0;
  return {.flip = flip, .zero_point = zero_point + flip};
}

class Resampler {
 public:
  Resampler(const ResampleKernels& kernels, const ResizePlan& plan,
            const ResampleValues& values, const ConstTensorView& input,
            const TensorView& output)
      : kernels_(kernels),
        values_(values),
        input_(input),
        output_(output),
        size_(SizeOf(input.dtype())),
        picks_(plan.nearest && input.dtype() == output.dtype() &&
               values.multiplier == 1 &&
               values.input_zero_point == values.output_zero_point),
        rearranges_(input.layout() != output.layout()) {
    SortAxes(plan);
    // What the tile reads has to fit the cache too, when the rows shrink.
    const int64_t pixel = channels_.output * CeilDiv(x_.input, x_.output);
    width_ = std::min(x_.output, CeilDiv(kTaskElements, pixel));
    height_ = std::min(y_.output, CeilDiv(kTaskElements, width_ * pixel));
  }

  absl::Status Run(Context& context, const char* name) const {
    const int64_t across = CeilDiv(x_.output, width_);
    const int64_t down = CeilDiv(y_.output, height_);
    int64_t tiles = across * down;
    for (const Axis& axis : planes_) tiles *= axis.output;
    int64_t span = 0;
    for (int64_t i = 0; !picks_ && i < across; ++i) {
      span = std::max(span, InputsOf(x_, Piece(x_, width_, i)).size);
    }
    const int64_t column = height_ * channels_.output;
    const auto bytes = [](int64_t count, int64_t size) {
      return RoundUp((count + kMostLanes) * size, kCacheLine);
    };
    const int64_t blended = bytes(column * span, sizeof(float));
    const int64_t stretched =
        bytes(Rounds() ? column * width_ : 0, sizeof(float));
    const int64_t staged = bytes(rearranges_ ? column * width_ : 0, size_);
    const int64_t per_task =
        CeilDiv(kTaskElements, column * std::max(span, width_));
    return context.ParallelFor(
        {name, CeilDiv(tiles, per_task), blended + stretched + staged},
        [&](int64_t task, std::byte* scratch) {
          const Scratch parts = {reinterpret_cast<float*>(scratch),
                                 reinterpret_cast<float*>(scratch + blended),
                                 scratch + blended + stretched};
          const int64_t end = std::min(tiles, (task + 1) * per_task);
          for (int64_t i = task * per_task; i < end; ++i) {
            RunTile(i / across / down, Piece(y_, height_, i / across % down),
                    Piece(x_, width_, i % across), parts);
          }
        });
  }

 private:
  struct Scratch {
    float* blended;
    float* stretched;   // Before it is rounded to bytes.
    std::byte* staged;  // Before it is put in the output's layout.
  };
  using Position = absl::InlinedVector<int64_t, 6>;  // Among the planes.

  bool Rounds() const { return !picks_ && size_ == 1; }

  void SortAxes(const ResizePlan& plan) {
    for (int i = 0; i < plan.input.rank(); ++i) {
      const AxisTaps& axis = plan.axes[i];
      if (axis.identity && axis.input == 1) continue;
      planes_.push_back({{axis.first.data(), axis.weights.data(), axis.output,
                          axis.taps, axis.output},
                         axis.input,
                         axis.output,
                         axis.begin,
                         axis.end,
                         plan.input.Stride(i, input_.layout()),
                         plan.output.Stride(i, output_.layout()),
                         axis.identity});
      if (i == 1 && input_.layout() == Layout::kChannelsLast) {
        channels_ = planes_.back();
        planes_.pop_back();
      }
    }
    if (channels_.input_step != 0) planes_.push_back(channels_);
    const auto pop = [&](bool wanted) {
      if (planes_.empty() || !wanted) return Axis();
      const Axis last = planes_.back();
      planes_.pop_back();
      return last;
    };
    channels_ = pop(!planes_.empty() && planes_.back().identity);
    x_ = pop(true);
    y_ = pop(true);
  }

  void RunTile(int64_t plane, Range all_rows, Range all_columns,
               const Scratch& scratch) const {
    Position position(planes_.size());
    int64_t offset = 0;
    bool inside = true;
    for (int64_t i = std::ssize(planes_) - 1; i >= 0; --i) {
      const Axis& axis = planes_[i];
      position[i] = plane % axis.output;
      plane /= axis.output;
      offset += position[i] * axis.output_step;
      inside = inside && position[i] >= axis.begin && position[i] < axis.end;
    }
    const Range rows = Inside(y_, all_rows);
    const Range columns = Inside(x_, all_columns);
    if (!inside || rows.size < all_rows.size ||
        columns.size < all_columns.size) {
      CopyTile(&values_.fill, 0, offset, all_rows, all_columns);
    }
    if (!inside || rows.size <= 0 || columns.size <= 0) return;

    std::byte* const to =
        rearranges_ ? scratch.staged : OutputAt(offset, rows.begin, columns);
    const int64_t to_step =
        rearranges_ ? columns.size * channels_.output : y_.output_step;
    if (picks_) {
      Pick(position, rows, columns, to, to_step);
    } else {
      Interpolate(position, rows, columns, scratch, to, to_step);
    }
    if (rearranges_) CopyTile(to, 1, offset, rows, columns);
  }

  std::byte* OutputAt(int64_t plane, int64_t row, Range columns) const {
    return static_cast<std::byte*>(output_.raw_data()) +
           (plane + row * y_.output_step + columns.begin * x_.output_step) *
               size_;
  }

  // From a dense tile if `step` is 1, and from one element if it is 0.
  void CopyTile(const void* from, int64_t step, int64_t plane, Range rows,
                Range columns) const {
    const int64_t pixel = channels_.output * step;
    Block block = {
        .rows = {columns.size, {x_.output_step, pixel}},
        .columns = {channels_.output, {channels_.output_step, step}}};
    if (x_.output_step == 1) std::swap(block.rows, block.columns);
    for (int64_t row = rows.begin; row < rows.end(); ++row) {
      CopyBlock(size_, from, OutputAt(plane, row, columns), block);
      block.start.of[1] += columns.size * pixel;
    }
  }

  void Pick(const Position& position, Range rows, Range columns, std::byte* to,
            int64_t to_step) const {
    int64_t offset = 0;
    for (size_t i = 0; i < planes_.size(); ++i) {
      offset += planes_[i].taps.first[position[i]] * planes_[i].input_step;
    }
    kernels_.pick({.input = static_cast<const uint8_t*>(input_.raw_data()) +
                            offset * size_,
                   .input_row_bytes = x_.input * channels_.output * size_,
                   .output = reinterpret_cast<uint8_t*>(to),
                   .output_row_bytes = to_step * size_,
                   .pixel_bytes = channels_.output * size_,
                   .words = channels_.output == 1 && size_ == sizeof(float),
                   .y = y_.From(rows.begin, rows.size),
                   .x = x_.From(columns.begin, columns.size)});
  }

  void Interpolate(const Position& position, Range rows, Range columns,
                   const Scratch& scratch, std::byte* to,
                   int64_t to_step) const {
    const int64_t channels = channels_.output;
    const Range inputs = InputsOf(x_, columns);
    BlendArgs blend = {
        .row_step = y_.input_step,
        .output = scratch.blended,
        .length = inputs.size * channels,
        .y = y_.From(rows.begin, rows.size),
        .coding = CodingOf(input_.dtype(), values_.input_zero_point)};
    BlendPlanes(position, 0, inputs.begin * channels, 1, blend);
    // Lanes that are read but not used must not hold slow subnormals.
    const int64_t used = rows.size * blend.length;
    std::fill(scratch.blended + (blend.adds ? used : 0),
              scratch.blended + used + kMostLanes, 0);

    const int64_t length = columns.size * channels;
    kernels_.stretch(
        {.input = scratch.blended,
         .input_row_step = blend.length,
         .first_pixel = inputs.begin,
         .output = Rounds() ? scratch.stretched : reinterpret_cast<float*>(to),
         .output_row_step = Rounds() ? length : to_step,
         .rows = rows.size,
         .channels = channels,
         .x = x_.From(columns.begin, columns.size)});
    for (int64_t row = 0; Rounds() && row < rows.size; ++row) {
      kernels_.round(scratch.stretched + row * length, length,
                     values_.multiplier,
                     CodingOf(output_.dtype(), values_.output_zero_point),
                     reinterpret_cast<uint8_t*>(to) + row * to_step);
    }
  }

  // Adds up each input plane that has a weight, over the axes from `level` on.
  void BlendPlanes(const Position& position, size_t level, int64_t offset,
                   float weight, BlendArgs& blend) const {
    if (level == planes_.size()) {
      blend.input =
          static_cast<const std::byte*>(input_.raw_data()) + offset * size_;
      blend.weight = weight;
      (size_ == 1 ? kernels_.blend_bytes : kernels_.blend)(blend);
      blend.adds = true;
      return;
    }
    const Taps taps = planes_[level].From(position[level], 1);
    for (int64_t k = 0; k < taps.taps; ++k) {
      const float factor = taps.weights[k * taps.weight_step];
      if (factor == 0) continue;
      BlendPlanes(position, level + 1,
                  offset + (*taps.first + k) * planes_[level].input_step,
                  weight * factor, blend);
    }
  }

  const ResampleKernels& kernels_;
  const ResampleValues& values_;
  const ConstTensorView& input_;
  const TensorView& output_;
  const int64_t size_;  // Of an element.
  const bool picks_;    // Whether elements are only moved.
  const bool rearranges_;
  absl::InlinedVector<Axis, 6> planes_;
  Axis y_;
  Axis x_;
  Axis channels_;
  int64_t width_;  // Of a tile.
  int64_t height_;
};

}  // namespace

absl::Status Resample(Context& context, const char* name,
                      const ResizePlan& plan, const ResampleValues& values,
                      const ConstTensorView& input, const TensorView& output) {
  if (plan.output.num_elements() == 0) return absl::OkStatus();
  return Resampler(KernelsFor<ResampleKernels>(context.isa()), plan, values,
                   input, output)
      .Run(context, name);
}

}  // namespace strider::internal
