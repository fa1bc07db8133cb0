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
        pixel_bytes_(patch.operand_pixel_bytes),
        row_bytes_(columns_.size * pixel_bytes_),
        slice_bytes_(rows_.size * row_bytes_) {
    const PanelLayout& layout = packed.layout;
    const Panel& first = layout.panels[tile.panels.begin];
    const Panel& last = layout.panels[tile.panels.end() - 1];
    weights_ = packed.weights.data() + first.weight_offset;
    call_ = {
        .kernel_row_offsets = patch.offsets,
        .taps = filter_.x.kernel,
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
  }

  void Run(const Destination& to, const TileOutput& output) {
    interleaves_ ? ListInterleavedRows() : ListRows();
    const SlidingKernel kernel =
        SlidingKernelFor(kernels_, call_.taps, call_.stride, call_.dilation);
    const int64_t channel_at =
        output.spread != nullptr ? output.spread->ChannelAt(call_.first_channel)
                                 : 0;
    SlidingRow* rows = call_rows_;
    call_.rows = rows;
    for (int64_t image = 0; image < tile_.images.size; ++image) {
      const std::byte* input =
          patch_.windows.first + image * patch_.windows.image_step;
      if (interleaves_) Interleave(input);
      for (int64_t r = 0; r < tile_.rows.size; r += kCallRows) {
        call_.row_count = std::min(kCallRows, tile_.rows.size - r);
        for (int64_t i = 0; i < call_.row_count; ++i) {
          const int64_t pixel =
              (image * tile_.rows.size + r + i) * tile_.columns.size;
          const int64_t at =
              channel_at + StretchAt(output, tile_, to.step, pixel).offset;
          rows[i] = RowAt(input, (r + i) * rows_.output_step);
          rows[i].destination = {
              to.output + at,
              to.residual != nullptr ? to.residual + at : nullptr,
              phases_ * to.step};
        }
        RunPhases(kernel, to.step);
      }
    }
  }

 private:
  void RunPhases(SlidingKernel kernel, int64_t output_step) {
    for (int64_t phase = 0;;) {
      call_.columns = CeilDiv(columns_.size - phase, phases_);
      call_.pixels = CeilDiv(tile_.columns.size - phase, phases_);
      kernel(call_);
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

  // Of the windows that start in the patch's row `top`.
  SlidingRow RowAt(const std::byte* input, int64_t top) const {
    if (!interleaves_) {
      return {input + top * row_bytes_, filter_.depth() / call_.taps, weights_};
    }
    const int64_t per_lane = kernels_.rows_per_lane;
    const int64_t spacing = rows_.tap_step;
    const int64_t start = top / spacing % per_lane;
    return {
        patch_.operands +
            (top / spacing / per_lane * spacing + top % spacing) * row_bytes_,
        CeilDiv(start + filter_.y.kernel, per_lane) * filter_.z.kernel,
        weights_ + start * (call_.vector_weights / per_lane)};
  }

  // A lane takes rows that are a tap apart, and no row is in two lanes.
  void Interleave(const std::byte* input) const {
    std::byte padding[kMaxChannels];
    std::memset(padding, args_.conversion.padding_byte, call_.channels);
    const Windows& windows = patch_.windows;
    const int64_t spacing = rows_.tap_step;
    const int64_t row_step = windows.tap_step.height / spacing;
    InterleaveArgs outside = {.from = {padding, padding, padding, padding},
                              .to_step = pixel_bytes_,
                              .channels = call_.channels,
                              .flip = args_.conversion.flip,
                              .zero_point = args_.conversion.zero_point};
    const auto run = [&](InterleaveArgs call, std::byte* to, Range columns) {
      call.to = to + columns.begin * pixel_bytes_;
      call.pixels = columns.size;
      if (columns.size > 0) kernels_.interleave(call);
    };
    const Range columns = patch_.columns;
    for (int64_t z = 0; z < filter_.z.kernel; ++z) {
      std::byte* to = patch_.operands + z * slice_bytes_;
      for (int64_t i = 0;; ++i, to += row_bytes_) {
        const int64_t top =
            i / spacing * spacing * kernels_.rows_per_lane + i % spacing;
        if (top >= rows_.size) break;
        InterleaveArgs inside = outside;
        for (int64_t r = 0; r < kernels_.rows_per_lane; ++r) {
          const int64_t row = top + r * spacing - patch_.rows.begin;
          if (row < 0 || row >= patch_.rows.size) continue;
          inside.from[r] = input + z * windows.slice_step + row * row_step;
          inside.from_steps[r] = windows.pixel_step;
        }
        run(outside, to, {0, columns.begin});
        run(inside, to, columns);
        run(outside, to, {columns.end(), columns_.size - columns.end()});
      }
    }
  }

  const ConvArgs& args_;
  const ConvFilter& filter_;
  const LanewiseKernels& kernels_;
  const Tile& tile_;
  const SlidingPatch& patch_;
  const PatchAxis rows_;
  const PatchAxis columns_;
  const bool interleaves_;
  // Of the operands.
  const int64_t pixel_bytes_;
  const int64_t row_bytes_;
  const int64_t slice_bytes_;
  const std::byte* weights_;
  int64_t phases_;
  SlidingArgs call_;
  SlidingRow call_rows_[kCallRows];
};

}  // namespace

void SlideOverPatch(const ConvArgs& args, const PackedFilter& packed,
                    const Tile& tile, const SlidingPatch& patch,
                    const Destination& destination, const TileOutput& output) {
  Slider(args, packed, tile, patch).Run(destination, output);
}

}  // namespace strider::internal
