// Runs a convolution by one of the schemes in schemes.h.

#ifndef STRIDER_OPS_CPU_FAST_CONV_CONV_H_
#define STRIDER_OPS_CPU_FAST_CONV_CONV_H_

#include "absl/status/status.h"
#include "strider/core/context.h"
#include "strider/ops/cpu/conv_args.h"
#include "strider/ops/cpu/fast_conv/filter.h"

namespace strider::internal {

// Of the conversion, only the flip and the padding are used.
absl::Status RunConv(Context& context, const ConvArgs& args,
                     const FastConvFilter& packed);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_FAST_CONV_CONV_H_
