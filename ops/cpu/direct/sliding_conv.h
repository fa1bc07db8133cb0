// The common depthwise layers, run row by row with no patch and no scratch.
// It sums in the same order as the tiled route, which takes all the others.

#ifndef STRIDER_OPS_CPU_DIRECT_SLIDING_CONV_H_
#define STRIDER_OPS_CPU_DIRECT_SLIDING_CONV_H_

#include "absl/status/status.h"
#include "strider/core/context.h"
#include "strider/ops/cpu/conv_args.h"
#include "strider/ops/cpu/direct/packed_filter.h"

namespace strider::internal {

// Whether the layer is depthwise, on whole vectors of channels-last channels,
// with a width and stride that have a kernel.
bool CanSlide(const ConvArgs& args, const PackedFilter& packed);

// Requires CanSlide().
absl::Status RunSlidingConv(Context& context, const ConvArgs& args,
                            const PackedFilter& packed);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_SLIDING_CONV_H_
