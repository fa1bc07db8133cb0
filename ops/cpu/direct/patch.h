// A patch is the input that one tile of output needs, in the form that kernels
// read: channels-last, padded, and converted to their operand type. Staging it
// in scratch memory is what spares them every special case.

#ifndef STRIDER_OPS_CPU_DIRECT_PATCH_H_
#define STRIDER_OPS_CPU_DIRECT_PATCH_H_

#include <cstddef>
#include <cstdint>

#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/conv_args.h"
#include "strider/ops/cpu/direct/panels.h"
#include "strider/ops/cpu/range.h"
#include "strider/ops/cpu/tensor_maps.h"

namespace strider::internal {

// A patch along the height or the width. It holds either every position from
// the first tap to the last, or each output's taps side by side where that is
// less, as under a large stride or dilation.
struct PatchAxis {
  PatchAxis(const FilterAxis& filter, int64_t outputs);

  bool gathered;
  int64_t size;
  int64_t output_step;  // In positions.
  int64_t tap_step;
};

// Where a tile's windows lie, in the input itself or in a patch. In bytes.
struct Windows {
  const std::byte* first;
  int64_t image_step;  // In a patch.
  int64_t pixel_step;
  Size2d output_step;
  int64_t slice_step;  // From tap to tap, as is the next.
  Size2d tap_step;
};

// The input channels that some of the layout's slices read.
Range InputChannels(const ConvFilter& filter, const PanelLayout& layout,
                    Range slices);

// The patch of one slice along the depth.
struct PatchSpec {
  const std::byte* slice;  // Of the input. Null if it is padding.
  Range rows;              // Of the output, as are the columns.
  Range columns;
  const PanelLayout& layout;
  Range channel_slices;  // The layout's.
  int64_t pixel_bytes;
  int64_t plane_step;
};

// Fills `patch` with PatchAxis(y).size rows of PatchAxis(x).size pixels.
void StagePatch(const ConvFilter& filter, const Volume& source,
                const Conversion& conversion, const PatchSpec& spec,
                std::byte* patch);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_PATCH_H_
