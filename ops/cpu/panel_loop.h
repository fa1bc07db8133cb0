// The order of the kernel calls within one tile, which decides what stays in
// cache.

#ifndef STRIDER_OPS_CPU_PANEL_LOOP_H_
#define STRIDER_OPS_CPU_PANEL_LOOP_H_

#include <cstdint>

#include "strider/ops/cpu/kernel.h"
#include "strider/ops/cpu/packed_filter.h"
#include "strider/ops/cpu/tiling.h"

namespace strider::internal {

// `whole` has all the tile's pixels, with the input at its first slice and the
// destination at its first channel; what belongs to a panel is filled in here.
// If the input is consecutive pixels of `streamed_pixel_bytes` that no copy has
// brought into cache, the kernels fetch ahead. Otherwise pass 0.
void RunPanels(const PackedFilter& packed, const Tile& tile,
               const KernelArgs& whole, int64_t output_element_bytes,
               int64_t streamed_pixel_bytes);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_PANEL_LOOP_H_
