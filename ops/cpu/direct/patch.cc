#include "strider/ops/cpu/direct/patch.h"

#include <algorithm>
#include <cstring>

#include "strider/core/arithmetic.h"
#include "strider/core/transpose.h"

namespace strider::internal {
namespace {

// An input that is not channels-last is rearranged this many pixels and
// channels at a time, which fit the first-level cache. A block's channels
// cannot be parted, so it may have fewer pixels.
constexpr int64_t kSquare = 64;
constexpr int64_t kMaxSquareElements = 16 * kMaxBlockDepth;

// Channels that are converted together.
struct Piece {
  Range channels;
  int64_t offset;  // In a pixel of the patch.
  int64_t padded_count;
  int64_t phase;  // See ConvertArgs.
};

// Evenly spaced pixels of one row, in the input and in the patch.
struct Strip {
  const std::byte* from;  // At channel 0.
  int64_t from_step;      // In bytes, as is the other.
  std::byte* to;
  int64_t to_step;
  int64_t pixels;
};

class Stager {
 public:
  Stager(const ConvFilter& filter, const Volume& source,
         const Conversion& conversion, const PatchSpec& spec)
      : filter_(filter),
        x_(filter.x),
        columns_(x_, spec.columns.size),
        source_(source),
        conversion_(conversion),
        spec_(spec),
        layout_(spec.layout),
        channels_(InputChannels(filter, layout_, spec.channel_slices)),
        element_bytes_(layout_.lanewise != nullptr
                           ? source.element_bytes
                           : layout_.depth.element_bytes),
        convert_(layout_.lanewise == nullptr ? layout_.gemm.kernels->convert
                 : layout_.spreads           ? layout_.lanewise->spread
                                             : layout_.lanewise->copy) {}

  int64_t row_bytes() const { return columns_.size * spec_.pixel_bytes; }

  void StageRow(int64_t row, std::byte* to) const {
    if (spec_.slice == nullptr || row < 0 || row >= source_.height)
      return Pad(to, columns_.size);
    const std::byte* from = spec_.slice + row * source_.row_step;
    const int64_t first = spec_.columns.begin * x_.stride - x_.pad_before;
    if (!columns_.gathered) {
      const Range inside = Inside(first, 1, columns_.size, source_.width);
      Pad(to, inside.begin);
      CopyInside(from, first, 1, inside, to, 1);
      return Pad(to + inside.end() * spec_.pixel_bytes,
                 columns_.size - inside.end());
    }
    if (x_.padded()) Pad(to, columns_.size);
    for (int64_t tap = 0; tap < x_.kernel; ++tap) {
      const int64_t column = first + tap * x_.dilation;
      CopyInside(from, column, x_.stride,
                 Inside(column, x_.stride, spec_.columns.size, source_.width),
                 to + tap * spec_.pixel_bytes, x_.kernel);
    }
  }

 private:
  void Pad(std::byte* to, int64_t pixels) const {
    for (int64_t plane = 0; pixels > 0 && plane < layout_.patch_planes;
         ++plane) {
      std::memset(to + plane * spec_.plane_step, conversion_.padding_byte,
                  pixels * spec_.pixel_bytes);
    }
  }

  void CopyInside(const std::byte* row, int64_t first, int64_t stride,
                  Range inside, std::byte* to, int64_t to_stride) const {
    if (inside.size == 0) return;
    const int64_t column = first + inside.begin * stride;
    const Strip strip = {
        .from = row + column * source_.column_step,
        .from_step = (inside.size > 1 ? stride : 1) * source_.column_step,
        .to = to + inside.begin * to_stride * spec_.pixel_bytes,
        .to_step = to_stride * spec_.pixel_bytes,
        .pixels = inside.size};
    ForEachPiece([&](const Piece& piece) {
      if (source_.channel_step == source_.element_bytes) {
        Convert(piece,
                strip.from + piece.channels.begin * source_.element_bytes,
                strip.from_step, strip.to, strip.to_step, strip.pixels);
      } else if (source_.element_bytes == 1) {
        Rearrange<uint8_t>(piece, strip);
      } else {
        Rearrange<float>(piece, strip);
      }
    });
  }

  template <typename Visit>
  void ForEachPiece(Visit visit) const {
    const Range slices = spec_.channel_slices;
    const Depth& depth = layout_.depth;
    if (layout_.spreads) {
      for (int64_t i = 0; i < slices.size; ++i) {
        const Panel& panel = layout_.panels[slices.begin + i];
        visit(
            {.channels =
                 InputsOf(filter_, {panel.first_channel, panel.channels}),
             .offset = i * filter_.group_inputs * panel.width * element_bytes_,
             .phase = panel.first_channel % filter_.group_outputs});
      }
    } else if (depth.blocks != 0) {
      for (int64_t i = 0, offset = 0; i < slices.size; ++i) {
        for (int64_t c = 0; c < depth.inputs; c += depth.block_elements) {
          visit({{channels_.begin + i * depth.inputs + c,
                  std::min(depth.block_elements, depth.inputs - c)},
                 offset,
                 depth.block_elements});
          offset += depth.block_bytes;
        }
      }
    } else {
      const int64_t most = source_.channel_step == source_.element_bytes
                               ? channels_.size
                               : kSquare;
      for (int64_t c = 0; c < channels_.size; c += most) {
        const int64_t count = std::min(most, channels_.size - c);
        // Nothing is stored from unused lanes, but stale denormals would be
        // slow.
        const bool pads = layout_.lanewise != nullptr && element_bytes_ > 1;
        visit({{channels_.begin + c, count},
               c * element_bytes_,
               pads ? RoundUp(count, layout_.lanewise->lanes) : count});
      }
    }
  }

  template <typename T>
  void Rearrange(const Piece& piece, const Strip& strip) const {
    T square[kMaxSquareElements];
    constexpr int64_t kBytes = sizeof(T);
    const int64_t stride = strip.from_step / kBytes;
    const int64_t most =
        kMaxSquareElements /
        std::max(piece.channels.size, kMaxSquareElements / kSquare);
    for (int64_t p = 0; p < strip.pixels; p += most) {
      const int64_t pixels = std::min(most, strip.pixels - p);
      Gather(reinterpret_cast<const T*>(strip.from) + p * stride, stride,
             pixels, piece.channels, square);
      Convert(piece, reinterpret_cast<const std::byte*>(square),
              piece.channels.size * kBytes, strip.to + p * strip.to_step,
              strip.to_step, pixels);
    }
  }

  template <typename T>
  void Gather(const T* from, int64_t stride, int64_t pixels, Range channels,
              T* to) const {
    const int64_t channel_stride = source_.channel_step / int64_t{sizeof(T)};
    from += channels.begin * channel_stride;
    if (stride == 1) {
      return Transpose(sizeof(T), channels.size, pixels, from, channel_stride,
                       to, channels.size);
    }
    for (int64_t c = 0; c < channels.size; ++c, from += channel_stride) {
      for (int64_t p = 0; p < pixels; ++p)
        to[p * channels.size + c] = from[p * stride];
    }
  }

  // `to` is at the start of a pixel.
  void Convert(const Piece& piece, const std::byte* from, int64_t from_step,
               std::byte* to, int64_t to_step, int64_t pixels) const {
    const int64_t count = piece.channels.size;
    const bool one_run = piece.padded_count == count &&
                         layout_.depth.blocks == 0 &&
                         from_step == count * source_.element_bytes &&
                         to_step == count * element_bytes_;
    // Rows that are to be interleaved stay as they are until then.
    const bool raw = layout_.interleaves();
    convert_({.from = from,
              .from_step = from_step,
              .to = to + piece.offset,
              .to_step = to_step,
              .rows = one_run ? 1 : pixels,
              .count = one_run ? pixels * count : count,
              .padded_count = one_run ? pixels * count : piece.padded_count,
              .plane_step = spec_.plane_step,
              .flip = raw ? uint8_t{0} : conversion_.flip,
              .zero_point = raw ? uint8_t{0} : conversion_.zero_point,
              .group_inputs = filter_.group_inputs,
              .group_outputs = filter_.group_outputs,
              .phase = piece.phase});
  }

  const ConvFilter& filter_;
  const FilterAxis& x_;
  const PatchAxis columns_;
  const Volume& source_;
  const Conversion& conversion_;
  const PatchSpec& spec_;
  const PanelLayout& layout_;
  const Range channels_;
  const int64_t element_bytes_;  // In the patch.
  const Converter convert_;
};

}  // namespace

PatchAxis::PatchAxis(const FilterAxis& filter, int64_t outputs) {
  const int64_t whole = (outputs - 1) * filter.stride + filter.span();
  gathered = outputs * filter.kernel < whole;
  size = gathered ? outputs * filter.kernel : whole;
  output_step = gathered ? filter.kernel : filter.stride;
  tap_step = gathered ? 1 : filter.dilation;
}

Range InputChannels(const ConvFilter& filter, const PanelLayout& layout,
                    Range slices) {
  const int64_t first =
      layout.panels[slices.begin * layout.panels_per_slice].first_channel;
  const Panel& last = layout.panels[slices.end() * layout.panels_per_slice - 1];
  return InputsOf(filter, {first, last.first_channel + last.channels - first});
}

void StagePatch(const ConvFilter& filter, const Volume& source,
                const Conversion& conversion, const PatchSpec& spec,
                std::byte* patch) {
  const Stager stager(filter, source, conversion, spec);
  const FilterAxis& y = filter.y;
  const PatchAxis rows(y, spec.rows.size);
  const int64_t first = spec.rows.begin * y.stride - y.pad_before;
  for (int64_t i = 0; i < rows.size; ++i) {
    const int64_t offset =
        rows.gathered ? i / y.kernel * y.stride + i % y.kernel * y.dilation : i;
    stager.StageRow(first + offset, patch + i * stager.row_bytes());
  }
}

}  // namespace strider::internal
