// A patch is the input that one tile of output needs, in the form that kernels
// read: channels-last, padded, and converted to their operand type. Staging it
// in scratch memory is what spares them every special case.

#ifndef STRIDER_OPS_CPU_DIRECT_PATCH_H_
#define STRIDER_OPS_CPU_DIRECT_PATCH_H_

#include <cstddef>
#include <cstdint>

#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/conv_args.h"
#include "strider/ops/cpu/range.h"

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

// The input tensor, in either layout.
struct PatchSource {
  const std::byte* data;
  int64_t element_bytes;
  int64_t height;
  int64_t width;
  // In elements.
  int64_t image_stride;
  int64_t channel_stride;
  int64_t row_stride;
  int64_t column_stride;
};

// One image's patch.
struct PatchSpec {
  int64_t image;
  Range rows;  // Of the output, as are the columns.
  Range columns;
  Range channels;  // Channel c of the patch is the input's c / repeats.
  int64_t repeats;
  int64_t element_bytes;
  int64_t pixel_bytes;
};

// Fills `patch` with PatchAxis(y).size rows of PatchAxis(x).size pixels.
void StagePatch(const ConvFilter& filter, const PatchSource& source,
                const Conversion& conversion, const PatchSpec& spec,
                std::byte* patch);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_PATCH_H_
