// Direct convolution of any element type: tiles the output, stages each tile's
// patch, and runs the packed filter's kernels over it.

#ifndef STRIDER_OPS_CPU_DIRECT_CONV_H_
#define STRIDER_OPS_CPU_DIRECT_CONV_H_

#include "absl/status/status.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/packed_filter.h"
#include "strider/ops/cpu/patch.h"

namespace strider::internal {

// The tensors have passed ConvFilter::CheckRun().
struct DirectConvArgs {
  const ConvFilter& filter;
  const PackedFilter& packed;
  Conversion conversion;
  const void* epilogue;  // Passed to the kernels.
  const ConstTensorView& input;
  const TensorView& output;
  const void* residual;  // Arranged like the output; may be null.
};

// Fails only for want of scratch memory, before writing anything.
absl::Status RunDirectConv(Context& context, const DirectConvArgs& args);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_CONV_H_
