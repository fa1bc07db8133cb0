#include "strider/ops/cpu/direct/sliding_patch.h"

#include <algorithm>
#include <cstring>

#include "strider/core/arithmetic.h"

namespace strider::internal {
namespace {

constexpr int64_t kCallRows = 32;
// Of padding, for each of a tile's channels; see Tiling.
constexpr int64_t kMaxChannels = 256;

class Slider {
 public:
  Slider(const ConvArgs& args, const PackedFilter& packed, const Tile& tile,
         const SlidingPatch& patch)
      : args_(args),
        filter_(args.filter),
        kernels_(*packed.layout.lanewise),
        tile_(tile),
        patch_(patch),
        rows_(filter_.y, tile.rows.size),
        columns_(filter_.x, tile.columns.size),
        interleaves_(packed.layout.interleaves()),
        pairs_columns_(packed.layout.pairs_columns),
        input_row_step_(patch.windows.tap_step.height / rows_.tap_step),
        pixel_bytes_(patch.operand_pixel_bytes),
        row_pixels_(CeilDiv(columns_.size, pairs_columns_ ? 2 : 1)),
        row_bytes_(row_pixels_ * pixel_bytes_),
        slice_bytes_(rows_.size * row_bytes_) {
    const PanelLayout& layout = packed.layout;
    const Panel& first = layout.panels[tile.panels.begin];
    const Panel& last = layout.panels[tile.panels.end() - 1];
    weights_ = packed.weights.data() + first.weight_offset;
    call_ = {
        .taps = pairs_columns_ ? LanesOfRow(filter_) : filter_.x.kernel,
        // A stride that is never taken may be of any size.
        .stride = tile.columns.size > 1 ? columns_.output_step : 1,
        .dilation = columns_.tap_step,
        .first_channel = first.first_channel,
        .channels = last.first_channel + last.channels - first.first_channel,
        .vector_step = layout.slice_bytes,
        .vector_weights = layout.weight_bytes / std::ssize(layout.panels),
        .epilogue = args.epilogue};
    phases_ = PhasesOfRow(call_.taps, call_.stride, call_.dilation);
    call_.column_step = phases_ * pixel_bytes_;
    call_.dilation /= phases_;
    if (pairs_columns_ && call_.stride == 1) {
      kernel_ = kernels_.paired_columns;
    } else {
      // At stride 2, each window starts a pair of columns after the last.
      if (pairs_columns_) call_.stride = 1;
      kernel_ =
          SlidingKernelFor(kernels_, call_.taps, call_.stride, call_.dilation);
    }
    if (interleaves_)
      std::memset(padding_, args.conversion.padding_byte, call_.channels);
  }

  void Run(const Destination& to, const TileOutput& output) {
    rolls()              ? ListRing()
    : interleaves_rows() ? ListInterleavedRows()
                         : ListRows();
    const int64_t channel_at =
        output.spread != nullptr ? output.spread->ChannelAt(call_.first_channel)
                                 : 0;
    SlidingRow* rows = call_rows_;
    call_.rows = rows;
    for (int64_t image = 0; image < tile_.images.size; ++image) {
      const std::byte* input =
          patch_.windows.first + image * patch_.windows.image_step;
      if (interleaves_ && !rolls()) Interleave(input);
      rolled_ = 0;
      for (int64_t r = 0; r < tile_.rows.size; r += call_.row_count) {
        call_.row_count = std::min(kCallRows, tile_.rows.size - r);
        if (rolls()) call_.row_count = Roll(input, r, call_.row_count);
        for (int64_t i = 0; i < call_.row_count; ++i) {
          const int64_t pixel =
              (image * tile_.rows.size + r + i) * tile_.columns.size;
          const int64_t at =
              channel_at + StretchAt(output, tile_, to.step, pixel).offset;
          rows[i] = RowAt(interleaves_ ? patch_.operands : input,
                          (r + i) * rows_.output_step);
          rows[i].destination = {
              to.output + at,
              to.residual != nullptr ? to.residual + at : nullptr,
              phases_ * to.step};
        }
        RunPhases(to.step);
      }
    }
  }

 private:
  bool interleaves_rows() const { return interleaves_ && !pairs_columns_; }
  bool rolls() const { return patch_.ring_rows != 0; }

  void RunPhases(int64_t output_step) {
    for (int64_t phase = 0;;) {
      call_.columns = CeilDiv(row_pixels_ - phase, phases_);
      call_.pixels = CeilDiv(tile_.columns.size - phase, phases_);
      kernel_(call_);
      if (++phase == std::min(phases_, tile_.columns.size)) return;
      for (int64_t i = 0; i < call_.row_count; ++i) {
        SlidingRow& row = call_rows_[i];
        row.input += pixel_bytes_;
        row.destination.output += output_step;
        if (row.destination.residual != nullptr)
          row.destination.residual += output_step;
      }
    }
  }

  void ListRows() const {
    int32_t* offset = patch_.offsets;
    for (int64_t z = 0; z < filter_.z.kernel; ++z) {
      for (int64_t y = 0; y < filter_.y.kernel; ++y) {
        for (int64_t input = 0; input < filter_.group_inputs; ++input) {
          *offset++ = static_cast<int32_t>(z * slice_bytes_ +
                                           y * rows_.tap_step * row_bytes_ +
                                           input * kernels_.lanes * kLaneBytes);
        }
      }
    }
  }

  void ListInterleavedRows() const {
    int32_t* offset = patch_.offsets;
    for (int64_t lane = 0; lane < LanesOfColumn(filter_, kernels_); ++lane) {
      for (int64_t z = 0; z < filter_.z.kernel; ++z) {
        *offset++ = static_cast<int32_t>(z * slice_bytes_ +
                                         lane * rows_.tap_step * row_bytes_);
      }
    }
  }

  // Far enough for a window that starts in the ring's last row.
  void ListRing() const {
    const int64_t rows = patch_.ring_rows + LanesOfColumn(filter_, kernels_);
    for (int64_t i = 0; i < rows - 1; ++i)
      patch_.offsets[i] =
          static_cast<int32_t>(i % patch_.ring_rows * row_bytes_);
  }

  // Of the windows that start in the patch's row `top`.
  SlidingRow RowAt(const std::byte* operands, int64_t top) const {
    if (!interleaves_rows()) {
      return {operands + top * row_bytes_, patch_.offsets,
              filter_.depth() / filter_.x.kernel, weights_};
    }
    const int64_t per_lane = kernels_.rows_per_lane;
    const int64_t spacing = rows_.tap_step;
    const int64_t start = top / spacing % per_lane;
    const int64_t first = top / spacing / per_lane * spacing + top % spacing;
    return {operands + (rolls() ? 0 : first * row_bytes_),
            patch_.offsets + (rolls() ? first % patch_.ring_rows : 0),
            CeilDiv(start + filter_.y.kernel, per_lane) * filter_.z.kernel,
            weights_ + start * (call_.vector_weights / per_lane)};
  }

  // Brings into the ring what the output rows from `first` on read, for as many
  // of `count` as it has room. Returns how many that is.
  int64_t Roll(const std::byte* input, int64_t first, int64_t count) {
    const int64_t per_lane = kernels_.rows_per_lane;
    const int64_t step = rows_.output_step;
    const int64_t room =
        (first * step / per_lane + patch_.ring_rows) * per_lane;
    const int64_t last =
        std::min(first + count - 1, (room - filter_.y.kernel) / step);
    for (; rolled_ * per_lane < last * step + filter_.y.kernel; ++rolled_) {
      InterleaveRows(input, rolled_ * per_lane,
                     patch_.operands + rolled_ % patch_.ring_rows * row_bytes_);
    }
    return last - first + 1;
  }

  // No row is in two lanes.
  void Interleave(const std::byte* input) const {
    const int64_t spacing = rows_.tap_step;
    for (int64_t z = 0; z < filter_.z.kernel; ++z) {
      const std::byte* from = input + z * patch_.windows.slice_step;
      std::byte* to = patch_.operands + z * slice_bytes_;
      for (int64_t i = 0;; ++i, to += row_bytes_) {
        const int64_t top =
            pairs_columns_
                ? i
                : i / spacing * spacing * kernels_.rows_per_lane + i % spacing;
        if (top >= rows_.size) break;
        pairs_columns_ ? PairColumns(from, top, to)
                       : InterleaveRows(from, top, to);
      }
    }
  }

  // Null if that row of the patch is padding.
  const std::byte* InputRow(const std::byte* slice, int64_t row) const {
    row -= patch_.rows.begin;
    return row >= 0 && row < patch_.rows.size ? slice + row * input_row_step_
                                              : nullptr;
  }

  // A lane takes rows that are a tap apart.
  void InterleaveRows(const std::byte* slice, int64_t top,
                      std::byte* to) const {
    InterleaveArgs inside = Padding();
    for (int64_t r = 0; r < kernels_.rows_per_lane; ++r) {
      if (const std::byte* row = InputRow(slice, top + r * rows_.tap_step)) {
        inside.from[r] = row;
        inside.from_steps[r] = patch_.windows.pixel_step;
      }
    }
    const Range columns = patch_.columns;
    Fill(Padding(), to, 0, columns.begin);
    Fill(inside, to, columns.begin, columns.end());
    Fill(Padding(), to, columns.end(), row_pixels_);
  }

  void PairColumns(const std::byte* slice, int64_t top, std::byte* to) const {
    const std::byte* row = InputRow(slice, top);
    const int64_t step = patch_.windows.pixel_step;
    const Range columns = patch_.columns;
    int64_t first = 0;
    // Up to each of these, a half of the lanes is all padding or all input.
    for (const int64_t end :
         {columns.begin / 2, CeilDiv(columns.begin, 2), columns.end() / 2,
          CeilDiv(columns.end(), 2), row_pixels_}) {
      if (end <= first) continue;
      InterleaveArgs call = Padding();
      for (int64_t half = 0; row != nullptr && half < 2; ++half) {
        const int64_t column = 2 * first + half - columns.begin;
        if (column < 0 || column >= columns.size) continue;
        call.from[half] = row + column * step;
        call.from_steps[half] = 2 * step;
      }
      Fill(call, to, first, end);
      first = end;
    }
  }

  InterleaveArgs Padding() const {
    return {.from = {padding_, padding_, padding_, padding_},
            .to_step = pixel_bytes_,
            .channels = call_.channels,
            .flip = args_.conversion.flip,
            .zero_point = args_.conversion.zero_point};
  }

  // Those pixels of a row of operands.
  void Fill(InterleaveArgs call, std::byte* row, int64_t first,
            int64_t end) const {
    call.to = row + first * pixel_bytes_;
    call.pixels = end - first;
    if (call.pixels > 0) kernels_.interleave(call);
  }

  const ConvArgs& args_;
  const ConvFilter& filter_;
  const LanewiseKernels& kernels_;
  const Tile& tile_;
  const SlidingPatch& patch_;
  const PatchAxis rows_;
  const PatchAxis columns_;
  const bool interleaves_;
  const bool pairs_columns_;
  const int64_t input_row_step_;
  // Of the operands.
  const int64_t pixel_bytes_;
  const int64_t row_pixels_;
  const int64_t row_bytes_;
  const int64_t slice_bytes_;
  const std::byte* weights_;
  int64_t phases_;
  int64_t rolled_;  // The interleaved rows that have entered the ring.
  SlidingKernel kernel_;
  SlidingArgs call_;
  SlidingRow call_rows_[kCallRows];
  std::byte padding_[kMaxChannels];
};

}  // namespace

void SlideOverPatch(const ConvArgs& args, const PackedFilter& packed,
                    const Tile& tile, const SlidingPatch& patch,
                    const Destination& destination, const TileOutput& output) {
  Slider(args, packed, tile, patch).Run(destination, output);
}

}  // namespace strider::internal
