// Which part of the input a tile's kernels prefetch for the tiles that follow.

#ifndef STRIDER_OPS_CPU_DIRECT_PREFETCH_PLAN_H_
#define STRIDER_OPS_CPU_DIRECT_PREFETCH_PLAN_H_

#include <cstddef>
#include <cstdint>

#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/direct/panel_loop.h"
#include "strider/ops/cpu/direct/panels.h"
#include "strider/ops/cpu/direct/tiling.h"
#include "strider/ops/cpu/tensor_maps.h"

namespace strider::internal {

struct PrefetchPlan {
  Upcoming After(const Tile& tile) const;

  const ConvFilter& filter;
  const PanelLayout& layout;
  // These two are as tiling sees them.
  const InputMap& source;
  int64_t output_columns;
  const std::byte* input;
  bool stages_input;
  // Of a layer that reads whole pixels one after another. Otherwise 0.
  int64_t streamed_pixels;

 private:
  Upcoming AfterOnAmx(const Tile& tile) const;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_PREFETCH_PLAN_H_
