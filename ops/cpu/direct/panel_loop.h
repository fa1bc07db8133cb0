// The order of the kernel calls within one tile, which decides what stays in
// cache.

#ifndef STRIDER_OPS_CPU_DIRECT_PANEL_LOOP_H_
#define STRIDER_OPS_CPU_DIRECT_PANEL_LOOP_H_

#include <cstdint>

#include "strider/ops/cpu/direct/packed_filter.h"
#include "strider/ops/cpu/direct/tiling.h"
#include "strider/ops/cpu/gemm/kernel.h"
#include "strider/ops/cpu/tensor_maps.h"

namespace strider::internal {

// What the kernels prefetch while they work: at most one of these.
struct Upcoming {
  // The input is consecutive pixels of this size, which no copy has brought
  // into cache.
  int64_t streamed_pixel_bytes = 0;
  // Part of what later tiles are going to stage.
  const std::byte* start = nullptr;
  int64_t bytes = 0;
};

// How a tile's results are stored.
struct TileOutput {
  int64_t element_bytes;
  // With a map, the destination is at the tensor's start, and its step holds
  // only along a row.
  const OutputMap* spread = nullptr;
  // Whether there is room for the lanes past the last channel, which are
  // quicker to store than to leave out.
  bool whole_vectors = false;
};

// Pixels that are evenly spaced in the destination, from a tile's `pixel` on.
struct Stretch {
  int64_t offset;
  int64_t pixels;
};
Stretch StretchAt(const TileOutput& output, const Tile& tile, int64_t step,
                  int64_t pixel);

// `whole` has all the tile's pixels, with the input at its first slice and the
// destination at its first channel; what belongs to a panel is filled in here.
void RunPanels(const PackedFilter& packed, const Tile& tile,
               const KernelArgs& whole, const TileOutput& output,
               const Upcoming& upcoming);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_PANEL_LOOP_H_
