// Direct convolution of any element type: tiles the output, stages each tile's
// patch, and runs the packed filter's kernels over it. Float depthwise layers
// take the shorter route of sliding_conv.cc.

#ifndef STRIDER_OPS_CPU_DIRECT_CONV_H_
#define STRIDER_OPS_CPU_DIRECT_CONV_H_

#include "absl/status/status.h"
#include "strider/core/context.h"
#include "strider/ops/cpu/conv_args.h"
#include "strider/ops/cpu/direct/packed_filter.h"

namespace strider::internal {

// Fails only for want of scratch memory, before writing anything.
absl::Status RunConv(Context& context, const ConvArgs& args,
                     const PackedFilter& packed);

// Those layers run row by row, with no patch and no scratch, and sum in the
// same order as the tiled route.

// Whether the layer is depthwise in 2-D, from and to channels-last floats.
bool CanSlide(const ConvArgs& args, const PackedFilter& packed);

// Requires CanSlide().
absl::Status RunSlidingConv(Context& context, const ConvArgs& args,
                            const PackedFilter& packed);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_CONV_H_
