// Cuts a convolution's output into tiles: the tasks that threads take, each
// small enough that its patch stays in cache. Tiling decides only the order of
// the outputs, never the order of a sum, so it may follow the thread count.

#ifndef STRIDER_OPS_CPU_DIRECT_TILING_H_
#define STRIDER_OPS_CPU_DIRECT_TILING_H_

#include <cstdint>

#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/direct/panels.h"
#include "strider/ops/cpu/direct/patch.h"

namespace strider::internal {

// Its pixels are consecutive among those computed: it has whole rows if it has
// several, and whole images likewise. Its panels are consecutive too.
struct Tile {
  Range images;
  Range rows;
  Range columns;
  Range slices;
  Range panels;

  int64_t pixels() const { return images.size * rows.size * columns.size; }
};

struct TilingProblem {
  int64_t images;
  int64_t rows;
  int64_t columns;
  // Of an output that passes through scratch to change its layout, else 0.
  int64_t staged_output_element_bytes;
  // Whether interleaved rows pass through a ring, so that a tile's height costs
  // no cache, and it stages no row twice.
  bool rolls;
  int threads;
};

class Tiling {
 public:
  // Keeps references to `filter` and `layout`. There is at least one image.
  Tiling(const ConvFilter& filter, const PanelLayout& layout,
         const TilingProblem& problem);

  int64_t size() const;
  Tile operator[](int64_t index) const;
  // Tiles with the same number here have the same patch.
  int64_t PatchOf(int64_t index) const { return index / slice_panels_.parts; }

  // From one pixel of any tile's patch to the next.
  int64_t patch_pixel_bytes() const;

  // The most that any tile has.
  int64_t max_pixels() const;
  int64_t max_patch_bytes() const;
  int64_t max_staged_output_bytes() const;

  // The interleaved rows that the ring holds, or 0 if there is none.
  int64_t ring_rows() const;
  int64_t ring_bytes() const { return ring_rows() * patch_row_bytes(); }

 private:
  int64_t patch_row_bytes() const;
  int64_t max_weight_bytes() const;
  int64_t max_channels() const;
  int64_t max_cached_bytes() const;
  bool Fits() const;
  void SplitChannels();
  void NarrowForTallWindows();
  void SplitPixels();
  void SplitForThreads(int threads);

  const ConvFilter& filter_;
  const PanelLayout& layout_;
  int64_t staged_output_element_bytes_;
  bool rolls_;
  Split images_;
  Split rows_;
  Split columns_;
  Split slices_;
  Split slice_panels_;  // Whole unless a tile has a single slice.
  int64_t budget_ = 0;  // For max_cached_bytes().
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_TILING_H_
