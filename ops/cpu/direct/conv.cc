#include "strider/ops/cpu/direct/conv.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "strider/core/arithmetic.h"
#include "strider/ops/cpu/direct/panel_loop.h"
#include "strider/ops/cpu/direct/prefetch_plan.h"
#include "strider/ops/cpu/direct/sliding_patch.h"
#include "strider/ops/cpu/direct/tiling.h"
#include "strider/ops/cpu/tensor_maps.h"
#include "strider/profiler/scope.h"

namespace strider::internal {
namespace {

// The rows that AMX reads at once.
constexpr int64_t kAmxRows = 16;

// Kernels store straight to an output that is spread out, a row a call, unless
// the rows are shorter than this.
constexpr int64_t kMinSpreadColumns = 12;

// Under a taller window, a ring would have room for one row of outputs at a
// time.
constexpr int64_t kMaxRolledTaps = 7;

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

// Channels-last images of such a filter are one long row together.
template <typename View>
View AsOneRow(const View& images) {
  const int64_t channels = images.shape()[1];
  return {images.raw_data(),
          images.dtype(),
          {1, channels, 1, images.shape().num_elements() / channels},
          Layout::kChannelsLast};
}

// The input and the size of the output, as tiling sees them.
InputMap SourceOf(const ConvArgs& args) {
  InputMap source(args.filter, args.input, args.pitches.input);
  if (IsFlat(args.filter)) source.width *= std::exchange(source.height, 1);
  return source;
}
Size2d ImageSize(const ConvFilter& filter, const OutputMap& output) {
  if (IsFlat(filter)) return {1, output.rows() * output.columns()};
  return {output.rows(), output.columns()};
}

class DirectConv {
 public:
  DirectConv(const ConvArgs& args, const PackedFilter& packed, int threads)
      : args_(args),
        filter_(args.filter),
        packed_(packed),
        layout_(packed.layout),
        input_(static_cast<const std::byte*>(args.input.raw_data())),
        source_(SourceOf(args)),
        output_(filter_, args.input.shape(), args.output, args.pitches.output),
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
                 .rolls = Rolls(),
                 .threads = threads}),
        pixel_bytes_(tiling_.patch_pixel_bytes()),
        prefetch_{
            .filter = filter_,
            .layout = layout_,
            .source = source_,
            .output_columns = output_size_.width,
            .input = input_,
            .stages_input = stages_input_,
            .streamed_pixels =
                IsFlat(filter_) && filter_.z.pointwise() && filter_.groups == 1
                    ? output_.images() * output_.rows() * output_.columns()
                    : 0} {
    const auto reserve = [&](int64_t bytes) {
      return std::exchange(scratch_bytes_,
                           scratch_bytes_ + RoundUp(bytes, Buffer::kAlignment));
    };
    const int64_t patch_bytes = tiling_.max_patch_bytes();
    plane_step_ =
        RoundUp(patch_bytes / layout_.patch_planes, Buffer::kAlignment);
    reserve(sizeof(int64_t));
    row_offsets_at_ = reserve(tiling_.max_pixels() * int64_t{sizeof(int64_t)});
    k_offsets_at_ =
        reserve((layout_.k_steps + filter_.z.kernel + tiling_.ring_rows()) *
                int64_t{sizeof(int32_t)});
    if (layout_.interleaves()) {
      operands_at_ =
          reserve((Rolls() ? tiling_.ring_bytes() : patch_bytes) +
                  kMaxRowPhases * SlidingKernels::kOverread * pixel_bytes_);
      patch_at_ = reserve(patch_bytes / kLaneBytes);
    } else if (stages_input_) {
      // A run's last lane may reach past the patch, and so may AMX's last rows.
      patch_at_ = reserve(
          layout_.patch_planes * plane_step_ + kLaneBytes +
          (layout_.is_amx() ? kAmxRows * filter_.taps() * pixel_bytes_ : 0));
    }
    output_at_ = reserve(tiling_.max_staged_output_bytes());
  }

  int64_t tiles() const { return tiling_.size(); }
  int64_t scratch_bytes() const { return scratch_bytes_; }

  void RunTile(int64_t index, std::byte* scratch) const {
    const Tile tile = tiling_[index];
    if (layout_.slides()) return Slide(tile, scratch);
    std::byte* patch = scratch + patch_at_;
    const Windows windows =
        stages_input_ ? InPatch(tile, patch) : InPlace(tile);
    auto* offsets = reinterpret_cast<int64_t*>(scratch + row_offsets_at_);
    auto* k_offsets = reinterpret_cast<int32_t*>(scratch + k_offsets_at_);
    // The worker's previous task may have had the same pixels.
    const int64_t wanted = 1 + tiling_.PatchOf(index);
    const int64_t held =
        std::exchange(*reinterpret_cast<int64_t*>(scratch), wanted);
    if (held != wanted) {
      if (stages_input_) Stage(tile, windows, patch);
      ListOffsets(tile, windows, offsets);
      ListKOffsets(windows, k_offsets);
    }
    const Depth& depth = layout_.depth;
    KernelArgs whole = {
        .input = windows.first,
        .row_offsets = offsets,
        .rows = tile.pixels(),
        .k_offsets = k_offsets,
        .k_steps = layout_.k_steps,
        .step_bytes = depth.step_bytes,
        .plane_step =
            depth.block_steps != 0 ? depth.block_elements : plane_step_,
        .block_steps = depth.block_steps,
        .row_step = tile.columns.size > 1 ? windows.output_step.width
                    : tile.rows.size > 1  ? windows.output_step.height
                                          : windows.pixel_step,
        .last_row =
            stages_input_ ? std::numeric_limits<int64_t>::max() : LastRow(tile),
        .strip_step = layout_.strip_bytes,
        .epilogue = args_.epilogue};
    Write(tile, scratch, [&](const Destination& to, const TileOutput& output) {
      whole.destination = to;
      RunPanels(packed_, tile, whole, output, prefetch_.After(tile));
    });
  }

 private:
  using Multiply =
      absl::FunctionRef<void(const Destination&, const TileOutput&)>;

  // Interleaving is a copy already, so it needs no patch of such an input.
  bool InterleavesInput() const {
    return layout_.interleaves() && !layout_.spreads &&
           input_is_channels_last() && filter_.z.pointwise();
  }

  // Lanes of two rows take twice the cache that those of four do, which would
  // leave a tile few rows beside those that it shares with the next.
  bool Rolls() const {
    return InterleavesInput() && layout_.lanewise->rows_per_lane == 2 &&
           filter_.y.dilation == 1 && filter_.y.stride < filter_.y.kernel &&
           filter_.y.kernel <= kMaxRolledTaps;
  }

  void Slide(const Tile& tile, std::byte* scratch) const {
    const PatchAxis rows(filter_.y, tile.rows.size);
    const PatchAxis columns(filter_.x, tile.columns.size);
    SlidingPatch patch = {
        .rows = {0, rows.size},
        .columns = {0, columns.size},
        .offsets = reinterpret_cast<int32_t*>(scratch + k_offsets_at_),
        .operands = scratch + operands_at_,
        .operand_pixel_bytes = pixel_bytes_,
        .ring_rows = tiling_.ring_rows()};
    if (InterleavesInput() && !rows.gathered && !columns.gathered) {
      const int64_t top =
          tile.rows.begin * filter_.y.stride - filter_.y.pad_before;
      const int64_t left =
          tile.columns.begin * filter_.x.stride - filter_.x.pad_before;
      patch.rows = Inside(top, 1, rows.size, source_.height);
      patch.columns = Inside(left, 1, columns.size, source_.width);
      patch.windows = {
          .first = input_ + source_.SliceAt(tile.images.begin, 0) +
                   std::clamp<int64_t>(top, 0, source_.height - 1) *
                       source_.row_step +
                   std::clamp<int64_t>(left, 0, source_.width - 1) *
                       source_.column_step +
                   OutputChannels(tile).begin,
          .image_step = source_.slice_step,
          .pixel_step = source_.column_step,
          .tap_step = {rows.tap_step * source_.row_step}};
    } else {
      patch.windows = InPatch(tile, scratch + patch_at_);
      Stage(tile, patch.windows, scratch + patch_at_);
    }
    Write(tile, scratch, [&](const Destination& to, const TileOutput& output) {
      SlideOverPatch(args_, packed_, tile, patch, to, output);
    });
  }

  void Write(const Tile& tile, std::byte* scratch, Multiply multiply) const {
    stages_output_ ? WriteStaged(tile, scratch + output_at_, multiply)
                   : WriteInPlace(tile, multiply);
  }

  OutputBlock BlockOf(const Tile& tile, int64_t image) const {
    return {tile.images.begin + image, tile.rows, tile.columns,
            OutputChannels(tile)};
  }

  void WriteInPlace(const Tile& tile, Multiply multiply) const {
    const OutputMap* spread = output_.whole() ? nullptr : &output_;
    Destination to = args_.DestinationAt(
        spread != nullptr ? 0 : output_.CornerOf(BlockOf(tile, 0)));
    to.step = output_.column_step();
    multiply(to, {output_element_bytes_, spread});
  }

  void WriteStaged(const Tile& tile, std::byte* stage,
                   Multiply multiply) const {
    const Destination real = args_.DestinationAt(0);
    // With one slice, only the last panel can have lanes to spare.
    const bool whole_vectors = tile.slices.size == 1;
    const Panel& last = layout_.panels[tile.panels.end() - 1];
    const int64_t step = (OutputChannels(tile).size +
                          (whole_vectors ? last.width - last.channels : 0)) *
                         output_element_bytes_;
    const int64_t image_bytes = tile.rows.size * tile.columns.size * step;
    if (real.residual != nullptr) {
      const profiler::Scope scope(
          output_.whole() ? kToChannelsLast : kGatherPhases,
          profiler::Category::kOperator);
      for (int64_t i = 0; i < tile.images.size; ++i)
        output_.Gather(BlockOf(tile, i), real.residual, stage + i * image_bytes,
                       step);
    }
    multiply({stage, real.residual != nullptr ? stage : nullptr, step},
             {output_element_bytes_, nullptr, whole_vectors});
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
    // A panel may span phases, which are adjacent only if the pixels are.
    if (filter_.phases() > 1 && args_.pitches.output != 0 &&
        !layout_.panels_keep_to_phases)
      return false;
    return output_.whole() ||
           (layout_.adjacent_outputs && last.channels == last.width &&
            !output_.ragged() && output_.columns() >= kMinSpreadColumns);
  }

  bool input_is_channels_last() const {
    return source_.channel_step == source_.element_bytes;
  }

  bool CanReadInPlace() const {
    const Depth& depth = layout_.depth;
    const bool as_kernels_read =
        args_.conversion.is_identity && input_is_channels_last() &&
        !layout_.slides() && depth.blocks == 0 && !filter_.padded() &&
        (depth.run_taps == 1 || args_.pitches.input == 0);
    if (layout_.is_amx() && (!IsFlat(filter_) || !filter_.z.pointwise() ||
                             InputPixels() < kAmxRows)) {
      return false;
    }
    const bool whole_lanes =
        layout_.lanewise != nullptr
            ? layout_.panels.back().channels == layout_.panels.back().width
            : depth.run_taps * depth.inputs * depth.element_bytes ==
                  depth.run_bytes;
    const bool offsets_fit =
        as_kernels_read && (filter_.z.span() - 1) * source_.slice_step +
                                   filter_.y.span() * source_.row_step <=
                               std::numeric_limits<int32_t>::max();
    // Pixels a page apart share one set of the first-level cache. Given enough
    // panels, a copy that spreads them pays for itself.
    const bool collides = source_.column_step % 4096 == 0 &&
                          (layout_.panels_per_slice >= 16 || layout_.is_amx());
    return as_kernels_read && whole_lanes && offsets_fit && !collides;
  }

  int64_t InputPixels() const {
    return source_.batch * source_.batch_step / source_.column_step;
  }

  // Of a flat input, from the tile's first pixel.
  int64_t LastRow(const Tile& tile) const {
    return (InputPixels() - 1 - tile.columns.begin) * source_.column_step -
           source_.SliceAt(tile.images.begin, 0);
  }

  Range OutputChannels(const Tile& tile) const {
    const int64_t first = layout_.panels[tile.panels.begin].first_channel;
    const Panel& last = layout_.panels[tile.panels.end() - 1];
    return {first, last.first_channel + last.channels - first};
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
                 InputChannels(filter_, layout_, tile.slices).begin *
                     source_.element_bytes +
                 source_.SliceAt(tile.images.begin, 0),
        .pixel_step = column,
        .output_step = step,
        .slice_step = filter_.z.dilation * source_.slice_step,
        .tap_step = {filter_.y.dilation * row, filter_.x.dilation * column}};
  }

  // Each image has a slice of the patch for each tap along the depth.
  Windows InPatch(const Tile& tile, const std::byte* patch) const {
    const PatchAxis rows(filter_.y, tile.rows.size);
    const PatchAxis columns(filter_.x, tile.columns.size);
    const int64_t pixel = layout_.interleaves()
                              ? tile.slices.size * layout_.lanewise->lanes
                              : pixel_bytes_;
    const int64_t row = columns.size * pixel;
    const int64_t slice = rows.size * row;
    return {
        .first = patch,
        .image_step = filter_.z.kernel * slice,
        .pixel_step = pixel,
        .output_step = {std::min(rows.output_step, rows.size) * row,
                        std::min(columns.output_step, columns.size) * pixel},
        .slice_step = slice,
        .tap_step = {rows.tap_step * row, columns.tap_step * pixel}};
  }

  void Stage(const Tile& tile, const Windows& windows, std::byte* patch) const {
    std::optional<profiler::Scope> scope;
    if (!input_is_channels_last())
      scope.emplace(kToChannelsLast, profiler::Category::kOperator);
    const int64_t taps = filter_.z.kernel;
    for (int64_t i = 0; i < tile.images.size * taps; ++i) {
      const int64_t slice =
          source_.SliceAt(tile.images.begin + i / taps, i % taps);
      StagePatch(filter_, source_, args_.conversion,
                 {.slice = slice != kOutside ? input_ + slice : nullptr,
                  .rows = tile.rows,
                  .columns = tile.columns,
                  .layout = layout_,
                  .channel_slices = tile.slices,
                  .pixel_bytes = windows.pixel_step,
                  .plane_step = plane_step_},
                 patch + i * windows.slice_step);
    }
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
        // Beside a window of a few products, even this loop counts.
#pragma GCC unroll 8
        for (int64_t column = 0; column < columns; ++column) {
          *offsets++ = first + column * windows.output_step.width;
        }
      }
    }
  }

  void ListKOffsets(Windows windows, int32_t* k_offsets) const {
    const int64_t columns = filter_.x.kernel / layout_.depth.run_taps;
    for (int64_t slice = 0; slice < filter_.z.kernel; ++slice) {
      for (int64_t row = 0; row < filter_.y.kernel; ++row) {
        for (int64_t column = 0; column < columns; ++column) {
          const int64_t run = slice * windows.slice_step +
                              row * windows.tap_step.height +
                              column * windows.tap_step.width;
          for (const int32_t at : layout_.run_offsets)
            *k_offsets++ = static_cast<int32_t>(run + at);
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
  const int64_t pixel_bytes_;  // Of the operands in a patch.
  const PrefetchPlan prefetch_;
  int64_t plane_step_ = 0;

  int64_t row_offsets_at_ = 0;
  int64_t k_offsets_at_ = 0;
  int64_t operands_at_ = 0;
  int64_t patch_at_ = 0;
  int64_t output_at_ = 0;
  int64_t scratch_bytes_ = 0;
};

}  // namespace

absl::Status RunConv(Context& context, const ConvArgs& args,
                     const PackedFilter& packed) {
  if (args.empty()) return absl::OkStatus();
  if (IsFlat(args.filter) && args.filter.z.pointwise() &&
      args.input.shape()[0] > 1 &&
      args.input.layout() == Layout::kChannelsLast &&
      args.output.layout() == Layout::kChannelsLast) {
    return RunConv(
        context,
        {args.filter, args.conversion, args.epilogue, AsOneRow(args.input),
         AsOneRow(args.output), args.residual, args.pitches},
        packed);
  }
  if (CanSlide(args, packed)) return RunSlidingConv(context, args, packed);
  const DirectConv conv(args, packed, context.threads());
  return context.ParallelFor(
      {.name = "conv2d tiles",
       .tasks = conv.tiles(),
       .scratch_bytes = conv.scratch_bytes()},
      [&](int64_t tile, std::byte* scratch) { conv.RunTile(tile, scratch); });
}

}  // namespace strider::internal
