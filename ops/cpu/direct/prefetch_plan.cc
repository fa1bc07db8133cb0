#include "strider/ops/cpu/direct/prefetch_plan.h"

#include <algorithm>

#include "strider/core/cpu.h"

namespace strider::internal {
namespace {

// With fewer, there is no later call to prefetch for.
constexpr int64_t kMinStreamedPixels = 64;

// An input smaller than this many second-level caches is probably in the third,
// and staging gains nothing from prefetching it ahead.
constexpr int64_t kMinPrefetchedCaches = 8;

}  // namespace

Upcoming PrefetchPlan::After(const Tile& tile) const {
  const int64_t pixel_bytes = source.column_step;
  if (layout.is_amx()) return AfterOnAmx(tile);
  if (!stages_input)
    return {streamed_pixels >= kMinStreamedPixels ? pixel_bytes : 0, input};
  // Earlier images have read the other taps' slices.
  const int64_t slice =
      source.SliceAt(tile.images.end() - 1, filter.z.kernel - 1);
  if (source.channel_step != source.element_bytes || slice == kOutside ||
      tile.columns.size != output_columns ||
      filter.y.stride > filter.y.kernel ||
      source.batch * source.batch_step <
          kMinPrefetchedCaches * L2CacheBytes()) {
    return {.start = input};
  }
  // As many rows again as this tile's, of which each tile beside it takes a
  // share. Reading whole pixels in order is what memory does best.
  const int64_t row_bytes = source.width * pixel_bytes;
  const int64_t bytes =
      tile.images.size *
      std::min(tile.rows.size * filter.y.stride, source.height) * row_bytes;
  const int64_t end_row = (tile.rows.end() - 1) * filter.y.stride -
                          filter.y.pad_before + filter.y.span();
  const int64_t share = bytes / std::ssize(layout.panels);
  return {.start = input + slice +
                   std::clamp<int64_t>(end_row, 0, source.height) * row_bytes +
                   tile.panels.begin * share,
          .bytes = tile.panels.size * share};
}

// AMX is done with a tile sooner than memory can bring the next. Unless there
// are more weights than that to fetch, it is all that is prefetched.
Upcoming PrefetchPlan::AfterOnAmx(const Tile& tile) const {
  const int64_t slice =
      source.SliceAt(tile.images.end() - 1, filter.z.kernel - 1);
  if (source.channel_step != source.element_bytes || slice == kOutside ||
      layout.slices() > 1 ||
      source.batch * source.batch_step < L2CacheBytes() * 3 / 4 ||
      filter.y.stride > filter.y.kernel) {
    return {.start = input};
  }
  const int64_t last_row =
      std::clamp<int64_t>((tile.rows.end() - 1) * filter.y.stride -
                              filter.y.pad_before + filter.y.span() - 1,
                          0, source.height - 1);
  const int64_t start =
      slice + (last_row * source.width +
               std::min(tile.columns.end() * filter.x.stride, source.width)) *
                  source.column_step;
  const int64_t bytes = std::min(
      source.batch * source.batch_step - start,
      tile.pixels() * filter.y.stride *
          std::min(filter.x.stride, filter.x.kernel) * source.column_step);
  const bool first =
      tile.images.begin + tile.rows.begin + tile.columns.begin == 0;
  if (layout.weight_bytes > (first ? bytes : L2CacheBytes() / 2))
    return {.start = input};
  const int64_t share = bytes / std::ssize(layout.panels);
  return {.start = input + start + tile.panels.begin * share,
          .bytes = tile.panels.size * share};
}

}  // namespace strider::internal
