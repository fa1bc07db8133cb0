#include "strider/ops/cpu/tensor_maps.h"

#include <algorithm>
#include <cstring>

#include "strider/core/transpose.h"

namespace strider::internal {
namespace {

// A step beyond the tensor is never taken, and could overflow.
int64_t StepAlong(const FilterAxis& axis, int64_t size, int64_t step) {
  return std::min(axis.output_step, size) * step;
}

bool Overhangs(const FilterAxis& axis, int64_t outputs, int64_t size) {
  return axis.first_output < 0 ||
         axis.first_output + (outputs - 1) * axis.output_step + axis.phases >
             size;
}

// In moves of kBytes, of which a row's last overlaps the one before.
template <int64_t kBytes>
void CopyRowsBy(const std::byte* from, int64_t from_step, std::byte* to,
                int64_t to_step, int64_t rows, int64_t bytes) {
  const int64_t last = bytes - kBytes;
  if (last == 0) {
    for (int64_t r = 0; r < rows; ++r)
      std::memcpy(to + r * to_step, from + r * from_step, kBytes);
    return;
  }
  for (int64_t r = 0; r < rows; ++r) {
    const std::byte* source = from + r * from_step;
    std::byte* target = to + r * to_step;
    std::memcpy(target, source, kBytes);
    std::memcpy(target + last, source + last, kBytes);
  }
}

// Rows may be a few bytes long, which is not worth a call of memcpy.
void CopyRows(const std::byte* from, int64_t from_step, std::byte* to,
              int64_t to_step, int64_t rows, int64_t bytes) {
  if (bytes > 128) {
    for (int64_t r = 0; r < rows; ++r)
      std::memcpy(to + r * to_step, from + r * from_step, bytes);
    return;
  }
  const auto copy = bytes >= 64   ? CopyRowsBy<64>
                    : bytes >= 32 ? CopyRowsBy<32>
                    : bytes >= 16 ? CopyRowsBy<16>
                    : bytes >= 8  ? CopyRowsBy<8>
                    : bytes >= 4  ? CopyRowsBy<4>
                    : bytes >= 2  ? CopyRowsBy<2>
                                  : CopyRowsBy<1>;
  copy(from, from_step, to, to_step, rows, bytes);
}

}  // namespace

Volume::Volume(const ConstTensorView& tensor, int64_t pitch)
    : element_bytes(SizeOf(tensor.dtype())),
      batch(tensor.shape()[0]),
      channels(tensor.shape()[1]),
      depth(SizeAlong(tensor.shape(), 0)),
      height(SizeAlong(tensor.shape(), 1)),
      width(SizeAlong(tensor.shape(), 2)) {
  const bool interleaved = tensor.layout() == Layout::kChannelsLast ||
                           std::max(pitch, channels) == 1 ||
                           depth * height * width == 1;
  column_step = (interleaved ? std::max(pitch, channels) : 1) * element_bytes;
  row_step = width * column_step;
  slice_step = height * row_step;
  channel_step = interleaved ? element_bytes : depth * slice_step;
  batch_step =
      (interleaved ? 1 : std::max(pitch, channels)) * depth * slice_step;
}

InputMap::InputMap(const ConvFilter& filter, const ConstTensorView& input,
                   int64_t pitch)
    : Volume(input, pitch), z_(filter.z), slices_(z_.Outputs(depth)) {}

OutputMap::OutputMap(const ConvFilter& filter, const Shape& input,
                     const ConstTensorView& output, int64_t pitch)
    : filter_(filter),
      tensor_(output, pitch),
      slices_(filter.z.Outputs(SizeAlong(input, 0))),
      rows_(filter.y.Outputs(SizeAlong(input, 1))),
      columns_(filter.x.Outputs(SizeAlong(input, 2))),
      slice_step_(StepAlong(filter.z, tensor_.depth, tensor_.slice_step)),
      row_step_(StepAlong(filter.y, tensor_.height, tensor_.row_step)),
      column_step_(StepAlong(filter.x, tensor_.width, tensor_.column_step)),
      whole_(filter.writes_whole_output()),
      ragged_(Overhangs(filter.z, slices_, tensor_.depth) ||
              Overhangs(filter.y, rows_, tensor_.height) ||
              Overhangs(filter.x, columns_, tensor_.width)) {
  origin_ = ragged_ ? 0
                    : filter.z.first_output * tensor_.slice_step +
                          filter.y.first_output * tensor_.row_step +
                          filter.x.first_output * tensor_.column_step;
}

OutputMap::Phase OutputMap::PhaseOf(int64_t channel) const {
  const int64_t phase = channel / tensor_.channels;
  const int64_t row = phase / filter_.x.phases;
  return {row / filter_.y.phases, row % filter_.y.phases,
          phase % filter_.x.phases, channel % tensor_.channels};
}

int64_t OutputMap::ChannelAt(int64_t channel) const {
  if (channel < tensor_.channels) return channel * tensor_.channel_step;
  const Phase phase = PhaseOf(channel);
  return phase.z * tensor_.slice_step + phase.y * tensor_.row_step +
         phase.x * tensor_.column_step + phase.channel * tensor_.channel_step;
}

template <typename Copy>
void OutputMap::ForEachStrip(const OutputBlock& block, int64_t pixel_bytes,
                             Copy copy) const {
  const FilterAxis& y = filter_.y;
  const FilterAxis& x = filter_.x;
  const int64_t bytes = tensor_.element_bytes;
  const bool planar = tensor_.channel_step != bytes;
  const bool joins_phases =
      !ragged_ && !planar && tensor_.column_step == tensor_.channels * bytes;
  const int64_t item = block.image / slices_ * tensor_.batch_step;
  const int64_t first_slice =
      filter_.z.first_output + block.image % slices_ * filter_.z.output_step;
  const auto inside = [](const FilterAxis& axis, Range own, int64_t phase,
                         int64_t size) {
    return Inside(axis.first_output + own.begin * axis.output_step + phase,
                  axis.output_step, own.size, size);
  };
  for (int64_t c = block.channels.begin, count = 0; c < block.channels.end();
       c += count) {
    const Phase phase = PhaseOf(c);
    // As many channels as are inside the tensor together.
    count =
        std::min(block.channels.end() - c,
                 (joins_phases ? x.phases - phase.x : 1) * tensor_.channels -
                     phase.channel);
    const int64_t slice = first_slice + phase.z;
    const Range rows = inside(y, block.rows, phase.y, tensor_.height);
    const Range columns = inside(x, block.columns, phase.x, tensor_.width);
    if (slice < 0 || slice >= tensor_.depth || columns.size == 0) continue;
    const int64_t column =
        x.first_output + (block.columns.begin + columns.begin) * x.output_step +
        phase.x;
    const int64_t start = item + slice * tensor_.slice_step +
                          column * tensor_.column_step +
                          phase.channel * tensor_.channel_step;
    const int64_t adjacent = planar ? 1 : count;
    for (int64_t k = 0; k < count; k += adjacent) {
      for (int64_t r = rows.begin; r < rows.end(); ++r) {
        const int64_t row =
            y.first_output + (block.rows.begin + r) * y.output_step + phase.y;
        copy((r * block.columns.size + columns.begin) * pixel_bytes +
                 (c + k - block.channels.begin) * bytes,
             start + k * tensor_.channel_step + row * tensor_.row_step,
             columns.size, adjacent * bytes);
      }
    }
  }
}

void OutputMap::Gather(const OutputBlock& block, const std::byte* tensor,
                       std::byte* staged, int64_t pixel_bytes) const {
  const int64_t bytes = tensor_.element_bytes;
  if (whole_ && tensor_.channel_step != bytes) {
    return Transpose(bytes, block.channels.size,
                     block.rows.size * block.columns.size,
                     tensor + CornerOf(block), tensor_.channel_step / bytes,
                     staged, pixel_bytes / bytes);
  }
  ForEachStrip(block, pixel_bytes,
               [&](int64_t own, int64_t at, int64_t pixels, int64_t size) {
                 CopyRows(tensor + at, column_step_, staged + own, pixel_bytes,
                          pixels, size);
               });
}

void OutputMap::Scatter(const OutputBlock& block, const std::byte* staged,
                        int64_t pixel_bytes, std::byte* tensor) const {
  const int64_t bytes = tensor_.element_bytes;
  if (whole_ && tensor_.channel_step != bytes) {
    return Transpose(bytes, block.rows.size * block.columns.size,
                     block.channels.size, staged, pixel_bytes / bytes,
                     tensor + CornerOf(block), tensor_.channel_step / bytes);
  }
  ForEachStrip(block, pixel_bytes,
               [&](int64_t own, int64_t at, int64_t pixels, int64_t size) {
                 CopyRows(staged + own, pixel_bytes, tensor + at, column_step_,
                          pixels, size);
               });
}

}  // namespace strider::internal
