#include "strider/ops/cpu/direct/patch.h"

#include <algorithm>
#include <cstring>

#include "strider/core/transpose.h"

namespace strider::internal {
namespace {

// The side of the squares of pixels by channels in which an input that is not
// channels-last is rearranged; one fits the first-level cache.
constexpr int64_t kSquare = 64;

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
  Stager(const FilterAxis& x, const Volume& source,
         const Conversion& conversion, const PatchSpec& spec)
      : x_(x),
        columns_(x, spec.columns.size),
        source_(source),
        conversion_(conversion),
        spec_(spec) {}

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
    std::memset(to, conversion_.padding_byte, pixels * spec_.pixel_bytes);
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
    if (source_.channel_step == source_.element_bytes && spec_.repeats == 1) {
      Convert(strip.from + spec_.channels.begin * source_.element_bytes,
              strip.from_step, strip.to, strip.to_step, strip.pixels,
              spec_.channels.size);
    } else if (source_.element_bytes == 1) {
      Rearrange<uint8_t>(strip);
    } else {
      Rearrange<float>(strip);
    }
  }

  template <typename T>
  void Rearrange(const Strip& strip) const {
    T square[kSquare * kSquare];
    constexpr int64_t kBytes = sizeof(T);
    const int64_t stride = strip.from_step / kBytes;
    for (int64_t c = 0; c < spec_.channels.size; c += kSquare) {
      const Range channels = {spec_.channels.begin + c,
                              std::min(kSquare, spec_.channels.size - c)};
      for (int64_t p = 0; p < strip.pixels; p += kSquare) {
        const int64_t pixels = std::min(kSquare, strip.pixels - p);
        Gather(reinterpret_cast<const T*>(strip.from) + p * stride, stride,
               pixels, channels, square);
        Convert(reinterpret_cast<const std::byte*>(square),
                channels.size * kBytes,
                strip.to + p * strip.to_step + c * spec_.element_bytes,
                strip.to_step, pixels, channels.size);
      }
    }
  }

  template <typename T>
  void Gather(const T* from, int64_t stride, int64_t pixels, Range channels,
              T* to) const {
    const int64_t channel_stride = source_.channel_step / int64_t{sizeof(T)};
    if (stride == 1 && spec_.repeats == 1) {
      return Transpose(sizeof(T), channels.size, pixels,
                       from + channels.begin * channel_stride, channel_stride,
                       to, channels.size);
    }
    for (int64_t c = 0; c < channels.size; ++c) {
      const T* channel =
          from + (channels.begin + c) / spec_.repeats * channel_stride;
      for (int64_t p = 0; p < pixels; ++p)
        to[p * channels.size + c] = channel[p * stride];
    }
  }

  void Convert(const std::byte* from, int64_t from_step, std::byte* to,
               int64_t to_step, int64_t pixels, int64_t channels) const {
    const bool one_run = from_step == channels * source_.element_bytes &&
                         to_step == channels * spec_.element_bytes;
    conversion_.convert({.from = from,
                         .from_step = from_step,
                         .to = to,
                         .to_step = to_step,
                         .rows = one_run ? 1 : pixels,
                         .count = one_run ? pixels * channels : channels,
                         .flip = conversion_.flip,
                         .zero_point = conversion_.zero_point});
  }

  const FilterAxis& x_;
  const PatchAxis columns_;
  const Volume& source_;
  const Conversion& conversion_;
  const PatchSpec& spec_;
};

}  // namespace

PatchAxis::PatchAxis(const FilterAxis& filter, int64_t outputs) {
  const int64_t whole = (outputs - 1) * filter.stride + filter.span();
  gathered = outputs * filter.kernel < whole;
  size = gathered ? outputs * filter.kernel : whole;
  output_step = gathered ? filter.kernel : filter.stride;
  tap_step = gathered ? 1 : filter.dilation;
}

void StagePatch(const ConvFilter& filter, const Volume& source,
                const Conversion& conversion, const PatchSpec& spec,
                std::byte* patch) {
  const Stager stager(filter.x, source, conversion, spec);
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
