// Float 3x3 convolution with 2.25 or 4 times fewer multiplications. A task
// transforms a cache-sized batch of squares, multiplies each point by its
// matrix with direct convolution's kernels, and transforms the products back.

#ifndef STRIDER_OPS_CPU_WINOGRAD_WINOGRAD_CONV_H_
#define STRIDER_OPS_CPU_WINOGRAD_WINOGRAD_CONV_H_

#include "absl/status/status.h"
#include "strider/core/context.h"
#include "strider/ops/cpu/conv_args.h"

namespace strider::internal {

// `args.packed` is from PackWinograd() with the same side, and `args.epilogue`
// is a FloatEpilogueArgs. Fails only for want of scratch, before any write.
absl::Status RunWinogradConv(Context& context, const ConvArgs& args, int side);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_WINOGRAD_WINOGRAD_CONV_H_
