#include "strider/ops/cpu/direct/tiling.h"

#include <algorithm>

#include "strider/core/arithmetic.h"
#include "strider/core/cpu.h"
#include "strider/core/memory.h"

namespace strider::internal {
namespace {

// Together these keep a tile's scratch far below the promised 8 MiB.
constexpr int64_t kMaxTileBytes = int64_t{2} << 20;
constexpr int64_t kMaxTilePixels = 8192;
constexpr int64_t kMaxTilePanels = 256;

// Of one pixel of a grouped layer, a tile takes about this much: enough to
// read whole cache lines, yet little enough for a patch to have many rows.
constexpr int64_t kSliceBytes = 256;

constexpr int64_t kRowsForEachShared = 2;

// Spare tasks even out cores that start late or run slowly.
constexpr int64_t kTasksPerThread = 4;

// Lanes multiplied in a few microseconds, which is what it costs to share work.
constexpr double kMinTaskLanes = 1 << 17;
constexpr double kAmxSpeedUp = 4;

}  // namespace

Tiling::Tiling(const ConvFilter& filter, const PanelLayout& layout,
               const TilingProblem& problem)
    : filter_(filter),
      layout_(layout),
      staged_output_element_bytes_(problem.staged_output_element_bytes),
      rolls_(problem.rolls),
      images_{problem.images},
      rows_{problem.rows},
      columns_{problem.columns},
      slices_{layout.slices()},
      slice_panels_{layout.panels_per_slice} {
  SplitChannels();
  // Every tile reads all its weights, so large ones call for many pixels, even
  // if the patch then lives in the last-level cache. AMX would wait for that.
  budget_ = std::min(layout.is_amx() ? L2CacheBytes() / 2 : kMaxTileBytes,
                     std::max(L2CacheBytes() / 4, max_weight_bytes()));
  if (layout.slides()) NarrowForTallWindows();
  SplitPixels();
  if (problem.threads > 1) SplitForThreads(problem.threads);
}

int64_t Tiling::size() const {
  return images_.parts * rows_.parts * columns_.parts * slices_.parts *
         slice_panels_.parts;
}

Tile Tiling::operator[](int64_t index) const {
  const auto next = [&](const Split& split) {
    const Range range = split[index % split.parts];
    index /= split.parts;
    return range;
  };
  // Neighbouring tasks share their input, or at least its cache lines and
  // pages.
  const Range panels = next(slice_panels_);
  Tile tile{};
  tile.slices = next(slices_);
  tile.columns = next(columns_);
  tile.rows = next(rows_);
  tile.images = next(images_);
  tile.panels = {tile.slices.begin * slice_panels_.total + panels.begin,
                 tile.slices.size * panels.size};
  return tile;
}

int64_t Tiling::patch_pixel_bytes() const {
  const int64_t bytes = slices_.max_size() * layout_.slice_bytes;
  // A window's pixels would otherwise compete for a few sets of the cache.
  const bool collides = bytes % 256 == 0 && layout_.depth.run_taps == 1;
  return collides ? bytes + Buffer::kAlignment : bytes;
}

int64_t Tiling::max_pixels() const {
  return images_.max_size() * rows_.max_size() * columns_.max_size();
}

int64_t Tiling::max_patch_bytes() const {
  return layout_.patch_planes * images_.max_size() * filter_.z.kernel *
         PatchAxis(filter_.y, rows_.max_size()).size * patch_row_bytes();
}

int64_t Tiling::patch_row_bytes() const {
  return PatchAxis(filter_.x, columns_.max_size()).size * patch_pixel_bytes();
}

int64_t Tiling::ring_rows() const {
  if (!rolls_) return 0;
  const LanewiseKernels& kernels = *layout_.lanewise;
  const int64_t all = CeilDiv(PatchAxis(filter_.y, rows_.max_size()).size,
                              kernels.rows_per_lane);
  // Beyond a window, so that a kernel's call has several rows of outputs.
  return std::max(std::min(L2CacheBytes() / 4 / patch_row_bytes(), all),
                  LanesOfColumn(filter_, kernels));
}

int64_t Tiling::max_staged_output_bytes() const {
  return max_pixels() * max_channels() * staged_output_element_bytes_;
}

int64_t Tiling::max_channels() const {
  return slices_.max_size() * slice_panels_.max_size() * layout_.max_width;
}

int64_t Tiling::max_weight_bytes() const {
  return layout_.weight_bytes / (slices_.parts * slice_panels_.parts);
}

void Tiling::SplitChannels() {
  const int64_t slice_bytes = layout_.slice_bytes;
  // With a ring, wider pixels leave a tile as many rows.
  const int64_t wanted_bytes = rolls_ ? 2 * kSliceBytes : kSliceBytes;
  const int64_t slices_per_tile =
      std::min({CeilDiv(wanted_bytes, slice_bytes),
                kMaxTileBytes / (filter_.taps() * slice_bytes),
                kMaxTilePanels / slice_panels_.total});
  slices_.parts = CeilDiv(slices_.total, std::max<int64_t>(slices_per_tile, 1));
  slice_panels_.parts = CeilDiv(slice_panels_.total, kMaxTilePanels);
}

// Each tile stages again the rows that it shares with the next. Lanewise
// kernels do too little with an input to hide that, but they can take fewer
// channels for more rows, and failing that, more of the cache.
void Tiling::NarrowForTallWindows() {
  const int64_t shared = filter_.y.span() - filter_.y.stride;
  if (shared <= 0 || rows_.total == 1 || columns_.total > kMaxTilePixels)
    return;
  images_.parts = images_.total;
  rows_.parts =
      CeilDiv(rows_.total,
              std::min(1 + kRowsForEachShared * (shared / filter_.y.stride),
                       kMaxTilePixels / columns_.total));
  while (!Fits() &&
         slices_.max_size() * layout_.slice_bytes > Buffer::kAlignment) {
    if (!slices_.Double()) break;
  }
  budget_ = std::max(
      budget_, std::min({max_cached_bytes(), L2CacheBytes(), kMaxTileBytes}));
}

int64_t Tiling::max_cached_bytes() const {
  if (rolls_) return ring_bytes() + max_staged_output_bytes();
  // Interleaved rows fill only a part of their patch.
  return max_patch_bytes() /
             (layout_.interleaves() ? layout_.lanewise->rows_per_lane : 1) +
         max_staged_output_bytes();
}

bool Tiling::Fits() const {
  return max_pixels() <= kMaxTilePixels && max_patch_bytes() <= kMaxTileBytes &&
         max_cached_bytes() <= budget_;
}

void Tiling::SplitPixels() {
  for (Split* split : {&images_, &rows_, &columns_})
    split->parts = split->total;
  // Grows from a single pixel, by bisection along each axis in turn.
  for (Split* split : {&columns_, &rows_, &images_}) {
    int64_t low = 1;
    int64_t high = std::min(split->total, kMaxTilePixels);
    for (int64_t size = high; low < high; size = CeilDiv(low + high, 2)) {
      split->parts = CeilDiv(split->total, size);
      if (Fits()) {
        low = size;
      } else {
        high = size - 1;
      }
    }
    split->parts = CeilDiv(split->total, low);
    if (split->parts > 1) return;
  }
}

void Tiling::SplitForThreads(int threads) {
  const auto balanced = [&] {
    const int64_t wanted = threads * kTasksPerThread;
    return size() >= 4 * wanted || (size() >= wanted && size() % threads == 0);
  };
  const auto worth_halving = [&] {
    return static_cast<double>(max_pixels()) *
               static_cast<double>(max_weight_bytes()) >=
           2 * kMinTaskLanes * kLaneBytes *
               (layout_.is_amx() ? kAmxSpeedUp : 1);
  };
  const auto halve_channels = [&] {
    return slices_.Double() || slice_panels_.Double();
  };
  const auto halve_pixels = [&] {
    return images_.Double() || rows_.Double() || columns_.Double();
  };
  while (!balanced() && worth_halving()) {
    // Both halves read whatever is not halved, so that should be the smaller.
    const bool halved = max_weight_bytes() > max_patch_bytes()
                            ? halve_channels() || halve_pixels()
                            : halve_pixels() || halve_channels();
    if (!halved) return;
  }
}

}  // namespace strider::internal
