// Runs the sliding kernels over one tile; see SlidingArgs in kernels.h.

#ifndef STRIDER_OPS_CPU_DIRECT_SLIDING_PATCH_H_
#define STRIDER_OPS_CPU_DIRECT_SLIDING_PATCH_H_

#include <cstddef>
#include <cstdint>

#include "strider/ops/cpu/conv_args.h"
#include "strider/ops/cpu/direct/packed_filter.h"
#include "strider/ops/cpu/direct/panel_loop.h"
#include "strider/ops/cpu/direct/patch.h"
#include "strider/ops/cpu/direct/tiling.h"

namespace strider::internal {

struct SlidingPatch {
  // Floats are in a staged patch. Bytes may also be in the input itself, where
  // only these rows and columns of the patch exist, and `windows.first` is at
  // the first that does.
  Windows windows;
  Range rows;
  Range columns;

  // Scratch for the kernel rows' offsets, and for one image's interleaved rows.
  int32_t* offsets;
  std::byte* operands;
  int64_t operand_pixel_bytes;
  int64_t ring_rows;  // See Tiling.
};

// The destination is at the tile's first channel, as for RunPanels().
void SlideOverPatch(const ConvArgs& args, const PackedFilter& packed,
                    const Tile& tile, const SlidingPatch& patch,
                    const Destination& destination, const TileOutput& output);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_SLIDING_PATCH_H_
