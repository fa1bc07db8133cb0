#include "strider/ops/cpu/direct/conv.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>

#include "strider/core/arithmetic.h"
#include "strider/core/cpu.h"
#include "strider/core/transpose.h"
#include "strider/ops/cpu/direct/panel_loop.h"
#include "strider/ops/cpu/direct/tiling.h"
#include "strider/profiler/scope.h"

namespace strider::internal {
namespace {

// With fewer, there is no later call to prefetch for.
constexpr int64_t kMinStreamedPixels = 64;

// An input smaller than this many second-level caches is probably in the third,
// and staging gains nothing from prefetching it ahead.
constexpr int64_t kMinPrefetchedCaches = 8;

// The spans of a tile's changes of layout, in traces.
constexpr const char* kToChannelsLast = "to channels-last";
constexpr const char* kToContiguous = "to contiguous";

// Where no window spans two rows or skips one, an image is one long row, which
// tiles more evenly.
bool IsFlat(const ConvFilter& filter) {
  return filter.taps() == 1 && filter.y.stride == 1 && filter.x.stride == 1 &&
         !filter.y.padded() && !filter.x.padded();
}

// The height and width that tiling sees.
Size2d MapSize(const ConvFilter& filter, const Shape& shape) {
  if (IsFlat(filter)) return {1, shape[2] * shape[3]};
  return {shape[2], shape[3]};
}

PatchSource SourceOf(const ConvFilter& filter, const ConstTensorView& input) {
  const Shape& shape = input.shape();
  const Size2d size = MapSize(filter, shape);
  return {.data = static_cast<const std::byte*>(input.raw_data()),
          .element_bytes = SizeOf(input.dtype()),
          .height = size.height,
          .width = size.width,
          .image_stride = shape.Stride(0, input.layout()),
          .channel_stride = shape[1] == 1 ? 1 : shape.Stride(1, input.layout()),
          .row_stride = shape.Stride(2, input.layout()),
          .column_stride = shape.Stride(3, input.layout())};
}

// Where a tile's windows lie, in the input itself or in a patch. In bytes.
struct Windows {
  const std::byte* first;
  int64_t image_step;
  Size2d output_step;
  Size2d tap_step;
};

class DirectConv {
 public:
  DirectConv(const ConvArgs& args, const PackedFilter& packed, int threads)
      : args_(args),
        filter_(args.filter),
        packed_(packed),
        layout_(packed.layout),
        source_(SourceOf(filter_, args.input)),
        output_size_(MapSize(filter_, args.output.shape())),
        output_element_bytes_(SizeOf(args.output.dtype())),
        stages_input_(!CanReadInPlace()),
        stages_output_(filter_.out_channels() > 1 &&
                       args.output.shape().Stride(1, args.output.layout()) > 1),
        tiling_(filter_, layout_,
                {.images = args.output.shape()[0],
                 .rows = output_size_.height,
                 .columns = output_size_.width,
                 .staged_output_element_bytes =
                     stages_output_ ? output_element_bytes_ : 0,
                 .threads = threads}),
        patch_offset_(RoundUp(tiling_.max_pixels() * int64_t{sizeof(int64_t)} +
                                  layout_.k_steps * int64_t{sizeof(int32_t)},
                              Buffer::kAlignment)),
        // A run's last lane may reach past the patch.
        output_offset_(RoundUp(
            patch_offset_ +
                (stages_input_ ? tiling_.max_patch_bytes() + kLaneBytes : 0),
            Buffer::kAlignment)) {}

  int64_t tiles() const { return tiling_.size(); }

  // Scratch holds the windows' offsets, the patch and the staged output.
  int64_t scratch_bytes() const {
    return output_offset_ + tiling_.max_staged_output_bytes();
  }

  void RunTile(int64_t index, std::byte* scratch) const {
    const Tile tile = tiling_[index];
    const Windows windows =
        stages_input_ ? Stage(tile, scratch + patch_offset_) : InPlace(tile);
    auto* offsets = reinterpret_cast<int64_t*>(scratch);
    ListOffsets(tile, windows, offsets);
    auto* k_offsets = reinterpret_cast<int32_t*>(offsets + tile.pixels());
    ListKOffsets(windows, k_offsets);
    KernelArgs whole = {.input = windows.first,
                        .row_offsets = offsets,
                        .rows = tile.pixels(),
                        .k_offsets = k_offsets,
                        .k_steps = layout_.k_steps,
                        .epilogue = args_.epilogue};
    const Range channels = OutputChannels(tile);

    if (!stages_output_) {
      const int64_t step = filter_.out_channels() * output_element_bytes_;
      whole.destination = args_.DestinationAt(
          (tile.images.begin * image_pixels() + FirstPixel(tile)) * step +
          channels.begin * output_element_bytes_);
      whole.destination.step = step;
      return RunPanels(packed_, tile, whole, output_element_bytes_,
                       UpcomingAfter(tile));
    }

    Destination& staged = whole.destination;
    staged = {.output = scratch + output_offset_,
              .step = channels.size * output_element_bytes_};
    const int64_t pixels = tile.rows.size * tile.columns.size;
    const auto for_each_image = [&](const char* name, auto&& move) {
      const profiler::Scope scope(name, profiler::Category::kOperator);
      for (int64_t i = 0; i < tile.images.size; ++i) {
        const int64_t plane =
            (tile.images.begin + i) * filter_.out_channels() + channels.begin;
        move(args_.DestinationAt((plane * image_pixels() + FirstPixel(tile)) *
                                 output_element_bytes_),
             staged.output + i * pixels * staged.step);
      }
    };
    if (args_.residual != nullptr) {
      staged.residual = staged.output;
      for_each_image(
          kToChannelsLast, [&](const Destination& planes, std::byte* image) {
            Transpose(output_element_bytes_, channels.size, pixels,
                      planes.residual, image_pixels(), image, channels.size);
          });
    }
    RunPanels(packed_, tile, whole, output_element_bytes_, UpcomingAfter(tile));
    for_each_image(
        kToContiguous, [&](const Destination& planes, const std::byte* image) {
          Transpose(output_element_bytes_, pixels, channels.size, image,
                    channels.size, planes.output, image_pixels());
        });
  }

 private:
  bool CanReadInPlace() const {
    const bool as_kernels_read = args_.conversion.is_identity &&
                                 source_.channel_stride == 1 &&
                                 layout_.input_repeats == 1 &&
                                 !filter_.y.padded() && !filter_.x.padded();
    const bool whole_lanes =
        layout_.lanewise
            ? layout_.panels.back().channels == layout_.panels.back().width
            : layout_.run_elements * layout_.element_bytes % kLaneBytes == 0;
    const bool offsets_fit =
        as_kernels_read &&
        filter_.y.span() * source_.row_stride * source_.element_bytes <=
            std::numeric_limits<int32_t>::max();
    // Pixels a page apart share one set of the first-level cache. Given enough
    // panels, a copy that spreads them pays for itself.
    const bool collides =
        source_.column_stride * source_.element_bytes % 4096 == 0 &&
        layout_.panels_per_slice >= 16;
    return as_kernels_read && whole_lanes && offsets_fit && !collides;
  }

  Upcoming UpcomingAfter(const Tile& tile) const {
    const int64_t pixel_bytes = filter_.in_channels() * source_.element_bytes;
    if (!stages_input_) {
      const bool streamed =
          IsFlat(filter_) && filter_.groups == 1 &&
          image_pixels() * args_.output.shape()[0] >= kMinStreamedPixels;
      return {streamed ? pixel_bytes : 0, source_.data};
    }
    const int64_t image_bytes = source_.height * source_.width * pixel_bytes;
    if (source_.channel_stride != 1 ||
        tile.columns.size != output_size_.width ||
        filter_.y.stride > filter_.y.kernel ||
        image_bytes * args_.input.shape()[0] <
            kMinPrefetchedCaches * L2CacheBytes()) {
      return {.start = source_.data};
    }
    // As many rows again as this tile's, of which each tile beside it takes a
    // share. Reading whole pixels in order is what memory does best.
    const int64_t row_bytes = source_.width * pixel_bytes;
    const int64_t bytes =
        tile.images.size *
        std::min(tile.rows.size * filter_.y.stride, source_.height) * row_bytes;
    const int64_t end_row = (tile.rows.end() - 1) * filter_.y.stride -
                            filter_.y.pad_before + filter_.y.span();
    const int64_t share = bytes / std::ssize(layout_.panels);
    return {
        .start = source_.data + (tile.images.end() - 1) * image_bytes +
                 std::clamp<int64_t>(end_row, 0, source_.height) * row_bytes +
                 tile.panels.begin * share,
        .bytes = tile.panels.size * share};
  }

  int64_t image_pixels() const {
    return output_size_.height * output_size_.width;
  }

  int64_t FirstPixel(const Tile& tile) const {
    return tile.rows.begin * output_size_.width + tile.columns.begin;
  }

  Range OutputChannels(const Tile& tile) const {
    const int64_t first = layout_.panels[tile.panels.begin].first_channel;
    const Panel& last = layout_.panels[tile.panels.end() - 1];
    return {first, last.first_channel + last.channels - first};
  }

  Range InputChannels(const Tile& tile) const {
    if (layout_.lanewise) return OutputChannels(tile);
    return {tile.slices.begin * layout_.slice_inputs,
            tile.slices.size * layout_.slice_inputs};
  }

  Windows InPlace(const Tile& tile) const {
    const int64_t bytes = source_.element_bytes;
    const int64_t row = source_.row_stride * bytes;
    const int64_t column = source_.column_stride * bytes;
    // A stride beyond the input is never taken, and could overflow.
    const Size2d step = {std::min(filter_.y.stride, source_.height) * row,
                         std::min(filter_.x.stride, source_.width) * column};
    return {
        .first =
            source_.data + tile.images.begin * source_.image_stride * bytes +
            tile.rows.begin * step.height + tile.columns.begin * step.width +
            InputChannels(tile).begin * bytes,
        .image_step = source_.image_stride * bytes,
        .output_step = step,
        .tap_step = {filter_.y.dilation * row, filter_.x.dilation * column}};
  }

  Windows Stage(const Tile& tile, std::byte* patch) const {
    std::optional<profiler::Scope> scope;
    if (source_.channel_stride != 1)
      scope.emplace(kToChannelsLast, profiler::Category::kOperator);
    const PatchAxis rows(filter_.y, tile.rows.size);
    const PatchAxis columns(filter_.x, tile.columns.size);
    const int64_t pixel = tiling_.patch_pixel_bytes();
    const int64_t row = columns.size * pixel;
    const int64_t image = rows.size * row;
    const Range channels = InputChannels(tile);
    // Nothing is stored from the unused lanes, but stale denormals would be
    // slow.
    if (layout_.lanewise && channels.size % layout_.panels.back().width != 0) {
      std::memset(patch, 0, tile.images.size * image);
    }
    for (int64_t i = 0; i < tile.images.size; ++i) {
      StagePatch(filter_, source_, args_.conversion,
                 {.image = tile.images.begin + i,
                  .rows = tile.rows,
                  .columns = tile.columns,
                  .channels = channels,
                  .repeats = layout_.input_repeats,
                  .element_bytes = layout_.element_bytes,
                  .pixel_bytes = pixel},
                 patch + i * image);
    }
    return {
        .first = patch,
        .image_step = image,
        .output_step = {rows.output_step * row, columns.output_step * pixel},
        .tap_step = {rows.tap_step * row, columns.tap_step * pixel}};
  }

  static void ListOffsets(const Tile& tile, Windows windows, int64_t* offsets) {
    const int64_t columns = tile.columns.size;
    for (int64_t image = 0; image < tile.images.size; ++image) {
      for (int64_t row = 0; row < tile.rows.size; ++row) {
        const int64_t first =
            image * windows.image_step + row * windows.output_step.height;
        for (int64_t column = 0; column < columns; ++column) {
          *offsets++ = first + column * windows.output_step.width;
        }
      }
    }
  }

  void ListKOffsets(Windows windows, int32_t* k_offsets) const {
    const int64_t columns = layout_.joined_columns ? 1 : filter_.x.kernel;
    const int64_t run_bytes = layout_.run_elements * layout_.element_bytes;
    for (int64_t row = 0; row < filter_.y.kernel; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        const int64_t run =
            row * windows.tap_step.height + column * windows.tap_step.width;
        for (int64_t at = run; at < run + run_bytes; at += kLaneBytes)
          *k_offsets++ = static_cast<int32_t>(at);
      }
    }
  }

  const ConvArgs& args_;
  const ConvFilter& filter_;
  const PackedFilter& packed_;
  const PanelLayout& layout_;
  const PatchSource source_;
  const Size2d output_size_;
  const int64_t output_element_bytes_;
  const bool stages_input_;
  const bool stages_output_;
  const Tiling tiling_;
  const int64_t patch_offset_;
  const int64_t output_offset_;
};

}  // namespace

absl::Status RunConv(Context& context, const ConvArgs& args,
                     const PackedFilter& packed) {
  if (args.output.shape()[0] == 0) return absl::OkStatus();
  if (CanSlide(args, packed)) return RunSlidingConv(context, args, packed);
  const DirectConv conv(args, packed, context.threads());
  return context.ParallelFor(
      {.name = "conv2d tiles",
       .tasks = conv.tiles(),
       .scratch_bytes = conv.scratch_bytes()},
      [&](int64_t tile, std::byte* scratch) { conv.RunTile(tile, scratch); });
}

}  // namespace strider::internal
