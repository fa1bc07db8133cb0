#include "strider/ops/cpu/direct/panel_loop.h"

#include <algorithm>
#include <limits>

#include "strider/core/arithmetic.h"
#include "strider/core/cpu.h"

namespace strider::internal {
namespace {

constexpr int64_t kTypicalTileRows = 6;

// The pixels of one kernel call: whole register tiles of 3, 4, 6 or 8 rows, and
// few enough that their windows stay in cache from one panel to the next. Short
// windows take more, to spread the cost of the call.
int64_t CallPixels(const PanelLayout& layout) {
  // AMX's kernels have loops of their own, and overlap their turns.
  if (layout.is_amx()) return std::numeric_limits<int32_t>::max();
  return layout.k_steps <= 192 ? 48 : 24;
}

// A block of panels stays in cache while all of the tile's pixels pass by.
// Panels that share no input gain nothing from company, so they stay in L1.
int64_t BlockPanels(const PanelLayout& layout) {
  if (layout.is_amx()) return 1;
  const int64_t cache =
      layout.panels_per_slice == 1 ? int64_t{16} << 10 : L2CacheBytes() / 4;
  const int64_t panel_bytes =
      layout.weight_bytes / static_cast<int64_t>(layout.panels.size());
  return std::max<int64_t>(1, cache / panel_bytes);
}

}  // namespace

Stretch StretchAt(const TileOutput& output, const Tile& tile, int64_t step,
                  int64_t pixel) {
  if (output.spread == nullptr) return {pixel * step, tile.pixels() - pixel};
  const OutputMap& map = *output.spread;
  const int64_t row = pixel / tile.columns.size;
  const int64_t column = pixel % tile.columns.size;
  return {map.ImageAt(tile.images.begin + row / tile.rows.size) +
              (tile.rows.begin + row % tile.rows.size) * map.row_step() +
              (tile.columns.begin + column) * map.column_step(),
          tile.columns.size - column};
}

void RunPanels(const PackedFilter& packed, const Tile& tile,
               const KernelArgs& whole, const TileOutput& output,
               const Upcoming& upcoming) {
  const PanelLayout& layout = packed.layout;
  const OutputMap* spread = output.spread;
  const int64_t call_pixels = CallPixels(layout);
  const int64_t block_panels = BlockPanels(layout);
  const int64_t first_channel = layout.panels[tile.panels.begin].first_channel;
  const Destination& to = whole.destination;
  KernelArgs call = whole;
  call.ahead.start = upcoming.start;
  for (int64_t block = tile.panels.begin; block < tile.panels.end();
       block += block_panels) {
    const int64_t panels = std::min(block_panels, tile.panels.end() - block);
    // The first block brings the input into cache, and unless there is more of
    // that to prefetch, the others prefetch their successor's weights.
    const bool prefetches_weights =
        upcoming.bytes == 0 && block + panels < std::ssize(layout.panels) &&
        (block != tile.panels.begin || upcoming.streamed_pixel_bytes == 0);
    const int64_t streamed =
        prefetches_weights ? 0 : upcoming.streamed_pixel_bytes;
    // Each panel of the block prefetches its share.
    if (prefetches_weights) {
      const int64_t next = layout.panels[block + panels].weight_offset;
      call.ahead.start = packed.weights.data() + next;
      call.ahead.bytes_per_row =
          (next - layout.panels[block].weight_offset) / (whole.rows * panels);
    } else {
      call.ahead.bytes_per_row =
          streamed != 0
              ? streamed / panels
              : CeilDiv(upcoming.bytes, whole.rows * tile.panels.size);
    }
    call.ahead.bytes_per_k_step =
        CeilDiv(call.ahead.bytes_per_row * kTypicalTileRows, whole.k_steps);
    for (int64_t pixel = 0; pixel < whole.rows; pixel += call.rows) {
      const auto [start, left] = StretchAt(output, tile, to.step, pixel);
      call.rows = left < call_pixels * 3 / 2 ? left : call_pixels;
      call.row_offsets = whole.row_offsets + pixel;
      if (streamed != 0)
        call.ahead.start = whole.input + (pixel + call.rows) * streamed;
      for (int64_t p = block; p < block + panels; ++p) {
        const Panel& panel = layout.panels[p];
        const int64_t at =
            start + (spread != nullptr ? spread->ChannelAt(panel.first_channel)
                                       : (panel.first_channel - first_channel) *
                                             output.element_bytes);
        call.input = whole.input +
                     (panel.slice - tile.slices.begin) * layout.slice_bytes +
                     panel.first_input * layout.depth.element_bytes;
        call.weights = packed.weights.data() + panel.weight_offset;
        call.extra_steps = layout.extra_steps.data() + panel.extra_steps.begin;
        call.extra_step_count = panel.extra_steps.size;
        call.first_channel = panel.first_channel;
        call.channels = output.whole_vectors ? panel.width : panel.channels;
        call.destination.output = to.output + at;
        if (to.residual != nullptr)
          call.destination.residual = to.residual + at;
        panel.kernel(call);
        call.ahead.start += call.rows * call.ahead.bytes_per_row;
      }
    }
  }
}

}  // namespace strider::internal
