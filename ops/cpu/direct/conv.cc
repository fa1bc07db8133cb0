#include "strider/ops/cpu/direct/conv.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>
#include <utility>

#include "strider/core/arithmetic.h"
#include "strider/core/cpu.h"
#include "strider/ops/cpu/direct/panel_loop.h"
#include "strider/ops/cpu/direct/tiling.h"
#include "strider/ops/cpu/tensor_maps.h"
#include "strider/profiler/scope.h"

namespace strider::internal {
namespace {

// With fewer, there is no later call to prefetch for.
constexpr int64_t kMinStreamedPixels = 64;

// An input smaller than this many second-level caches is probably in the third,
// and staging gains nothing from prefetching it ahead.
constexpr int64_t kMinPrefetchedCaches = 8;

// Kernels store straight to an output that is spread out, a row a call, unless
// the rows are shorter than this.
constexpr int64_t kMinSpreadColumns = 12;

// The spans of a tile's changes of layout, in traces.
constexpr const char* kToChannelsLast = "to channels-last";
constexpr const char* kToContiguous = "to contiguous";
constexpr const char* kGatherPhases = "gather phases";
constexpr const char* kScatterPhases = "scatter phases";

bool IsPointwise(const ConvFilter& filter) {
  return filter.z.kernel == 1 && filter.y.pointwise() && filter.x.pointwise();
}

// Where no window spans two rows or skips one, an image is one long row, which
// tiles more evenly.
bool IsFlat(const ConvFilter& filter) {
  return IsPointwise(filter) && filter.writes_whole_output();
}

// The input and the size of the output, as tiling sees them.
InputMap SourceOf(const ConvArgs& args) {
  InputMap source(args.filter, args.input);
  if (IsFlat(args.filter)) source.width *= std::exchange(source.height, 1);
  return source;
}
Size2d ImageSize(const ConvFilter& filter, const OutputMap& output) {
  if (IsFlat(filter)) return {1, output.rows() * output.columns()};
  return {output.rows(), output.columns()};
}

// Where a tile's windows lie, in the input itself or in a patch. In bytes.
struct Windows {
  const std::byte* first;
  int64_t image_step;  // In a patch.
  Size2d output_step;
  int64_t slice_step;  // From tap to tap, as is the next.
  Size2d tap_step;
};

class DirectConv {
 public:
  DirectConv(const ConvArgs& args, const PackedFilter& packed, int threads)
      : args_(args),
        filter_(args.filter),
        packed_(packed),
        layout_(packed.layout),
        input_(static_cast<const std::byte*>(args.input.raw_data())),
        source_(SourceOf(args)),
        output_(filter_, args.input.shape(), args.output),
        output_size_(ImageSize(filter_, output_)),
        output_element_bytes_(output_.tensor().element_bytes),
        stages_input_(!CanReadInPlace()),
        stages_output_(!CanWriteInPlace()),
        tiling_(filter_, layout_,
                {.images = output_.images(),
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
    stages_output_ ? RunStaged(tile, whole, scratch + output_offset_)
                   : RunInPlace(tile, whole);
  }

 private:
  OutputBlock BlockOf(const Tile& tile, int64_t image) const {
    return {tile.images.begin + image, tile.rows, tile.columns,
            OutputChannels(tile)};
  }

  void RunInPlace(const Tile& tile, KernelArgs& whole) const {
    const OutputMap* spread = output_.whole() ? nullptr : &output_;
    whole.destination = args_.DestinationAt(
        spread != nullptr ? 0 : output_.CornerOf(BlockOf(tile, 0)));
    whole.destination.step = output_.column_step();
    RunPanels(packed_, tile, whole, {output_element_bytes_, spread},
              UpcomingAfter(tile));
  }

  void RunStaged(const Tile& tile, KernelArgs& whole, std::byte* stage) const {
    const Destination real = args_.DestinationAt(0);
    // With one slice, only the last panel can have lanes to spare.
    const bool whole_vectors = tile.slices.size == 1;
    const Panel& last = layout_.panels[tile.panels.end() - 1];
    const int64_t step = (OutputChannels(tile).size +
                          (whole_vectors ? last.width - last.channels : 0)) *
                         output_element_bytes_;
    const int64_t image_bytes = tile.rows.size * tile.columns.size * step;
    whole.destination = {.output = stage, .step = step};
    if (real.residual != nullptr) {
      whole.destination.residual = stage;
      const profiler::Scope scope(
          output_.whole() ? kToChannelsLast : kGatherPhases,
          profiler::Category::kOperator);
      for (int64_t i = 0; i < tile.images.size; ++i)
        output_.Gather(BlockOf(tile, i), real.residual, stage + i * image_bytes,
                       step);
    }
    RunPanels(packed_, tile, whole,
              {output_element_bytes_, nullptr, whole_vectors},
              UpcomingAfter(tile));
    const profiler::Scope scope(
        output_.whole() ? kToContiguous : kScatterPhases,
        profiler::Category::kOperator);
    for (int64_t i = 0; i < tile.images.size; ++i)
      output_.Scatter(BlockOf(tile, i), stage + i * image_bytes, step,
                      real.output);
  }

  bool CanWriteInPlace() const {
    if (output_.tensor().channel_step != output_element_bytes_) return false;
    const Panel& last = layout_.panels.back();
    return output_.whole() ||
           (layout_.adjacent_outputs && last.channels == last.width &&
            !output_.ragged() && output_.columns() >= kMinSpreadColumns);
  }

  bool input_is_channels_last() const {
    return source_.channel_step == source_.element_bytes;
  }

  bool CanReadInPlace() const {
    const bool as_kernels_read =
        args_.conversion.is_identity && input_is_channels_last() &&
        layout_.input_repeats == 1 && !filter_.padded();
    const bool whole_lanes =
        layout_.lanewise
            ? layout_.panels.back().channels == layout_.panels.back().width
            : layout_.run_elements * layout_.element_bytes % kLaneBytes == 0;
    const bool offsets_fit =
        as_kernels_read && (filter_.z.span() - 1) * source_.slice_step +
                                   filter_.y.span() * source_.row_step <=
                               std::numeric_limits<int32_t>::max();
    // Pixels a page apart share one set of the first-level cache. Given enough
    // panels, a copy that spreads them pays for itself.
    const bool collides =
        source_.column_step % 4096 == 0 && layout_.panels_per_slice >= 16;
    return as_kernels_read && whole_lanes && offsets_fit && !collides;
  }

  Upcoming UpcomingAfter(const Tile& tile) const {
    const int64_t pixel_bytes = filter_.in_channels() * source_.element_bytes;
    if (!stages_input_) {
      const bool streamed =
          IsPointwise(filter_) && filter_.z.pointwise() &&
          filter_.groups == 1 &&
          output_.images() * output_.rows() * output_.columns() >=
              kMinStreamedPixels;
      return {streamed ? pixel_bytes : 0, input_};
    }
    // Earlier images have read the other taps' slices.
    const int64_t slice =
        source_.SliceAt(tile.images.end() - 1, filter_.z.kernel - 1);
    if (!input_is_channels_last() || slice == kOutside ||
        tile.columns.size != output_size_.width ||
        filter_.y.stride > filter_.y.kernel ||
        source_.batch * source_.batch_step <
            kMinPrefetchedCaches * L2CacheBytes()) {
      return {.start = input_};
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
        .start = input_ + slice +
                 std::clamp<int64_t>(end_row, 0, source_.height) * row_bytes +
                 tile.panels.begin * share,
        .bytes = tile.panels.size * share};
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

  // A pad can only be negative here.
  Windows InPlace(const Tile& tile) const {
    const int64_t row = source_.row_step;
    const int64_t column = source_.column_step;
    // A stride beyond the input is never taken, and could overflow.
    const Size2d step = {std::min(filter_.y.stride, source_.height) * row,
                         std::min(filter_.x.stride, source_.width) * column};
    return {
        .first = input_ + tile.rows.begin * step.height -
                 filter_.y.pad_before * row + tile.columns.begin * step.width -
                 filter_.x.pad_before * column +
                 InputChannels(tile).begin * source_.element_bytes +
                 source_.SliceAt(tile.images.begin, 0),
        .output_step = step,
        .slice_step = filter_.z.dilation * source_.slice_step,
        .tap_step = {filter_.y.dilation * row, filter_.x.dilation * column}};
  }

  // Each image has a plane of the patch for each tap along the depth.
  Windows Stage(const Tile& tile, std::byte* patch) const {
    std::optional<profiler::Scope> scope;
    if (!input_is_channels_last())
      scope.emplace(kToChannelsLast, profiler::Category::kOperator);
    const PatchAxis rows(filter_.y, tile.rows.size);
    const PatchAxis columns(filter_.x, tile.columns.size);
    const int64_t pixel = tiling_.patch_pixel_bytes();
    const int64_t row = columns.size * pixel;
    const int64_t plane = rows.size * row;
    const int64_t taps = filter_.z.kernel;
    const int64_t image = taps * plane;
    const Range channels = InputChannels(tile);
    // Nothing is stored from the unused lanes, but stale denormals would be
    // slow.
    if (layout_.lanewise && channels.size % layout_.panels.back().width != 0) {
      std::memset(patch, 0, tile.images.size * image);
    }
    for (int64_t i = 0; i < tile.images.size * taps; ++i) {
      const int64_t slice =
          source_.SliceAt(tile.images.begin + i / taps, i % taps);
      StagePatch(filter_, source_, args_.conversion,
                 {.slice = slice != kOutside ? input_ + slice : nullptr,
                  .rows = tile.rows,
                  .columns = tile.columns,
                  .channels = channels,
                  .repeats = layout_.input_repeats,
                  .element_bytes = layout_.element_bytes,
                  .pixel_bytes = pixel},
                 patch + i * plane);
    }
    return {
        .first = patch,
        .image_step = image,
        .output_step = {rows.output_step * row, columns.output_step * pixel},
        .slice_step = plane,
        .tap_step = {rows.tap_step * row, columns.tap_step * pixel}};
  }

  void ListOffsets(const Tile& tile, Windows windows, int64_t* offsets) const {
    const int64_t columns = tile.columns.size;
    for (int64_t image = 0; image < tile.images.size; ++image) {
      const int64_t start =
          stages_input_ ? image * windows.image_step
                        : source_.SliceAt(tile.images.begin + image, 0) -
                              source_.SliceAt(tile.images.begin, 0);
      for (int64_t row = 0; row < tile.rows.size; ++row) {
        const int64_t first = start + row * windows.output_step.height;
        for (int64_t column = 0; column < columns; ++column) {
          *offsets++ = first + column * windows.output_step.width;
        }
      }
    }
  }

  void ListKOffsets(Windows windows, int32_t* k_offsets) const {
    const int64_t columns = layout_.joined_columns ? 1 : filter_.x.kernel;
    const int64_t run_bytes = layout_.run_elements * layout_.element_bytes;
    for (int64_t slice = 0; slice < filter_.z.kernel; ++slice) {
      for (int64_t row = 0; row < filter_.y.kernel; ++row) {
        for (int64_t column = 0; column < columns; ++column) {
          const int64_t run = slice * windows.slice_step +
                              row * windows.tap_step.height +
                              column * windows.tap_step.width;
          for (int64_t at = run; at < run + run_bytes; at += kLaneBytes)
            *k_offsets++ = static_cast<int32_t>(at);
        }
      }
    }
  }

  const ConvArgs& args_;
  const ConvFilter& filter_;
  const PackedFilter& packed_;
  const PanelLayout& layout_;
  const std::byte* const input_;
  const InputMap source_;
  const OutputMap output_;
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
  if (args.empty()) return absl::OkStatus();
  if (CanSlide(args, packed)) return RunSlidingConv(context, args, packed);
  const DirectConv conv(args, packed, context.threads());
  return context.ParallelFor(
      {.name = "conv2d tiles",
       .tasks = conv.tiles(),
       .scratch_bytes = conv.scratch_bytes()},
      [&](int64_t tile, std::byte* scratch) { conv.RunTile(tile, scratch); });
}

}  // namespace strider::internal
