// A deep 1x1 convolution as several over parts of its input channels, each of
// which adds to the output. AMX gains nothing unless its patch stays in the
// cache, with enough pixels to be worth streaming the weights for.

#ifndef STRIDER_OPS_CPU_DEPTH_PARTS_H_
#define STRIDER_OPS_CPU_DEPTH_PARTS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/ops/cpu/conv_args.h"
#include "strider/ops/cpu/direct/packed_filter.h"

namespace strider::internal {

struct DepthParts {
  // As DirectCycles().
  static double Cycles(const ConvFilter& filter, const Shape& output,
                       const GemmMethod& method);

  // As PackFloats().
  static absl::StatusOr<DepthParts> Pack(const ConvFilter& filter,
                                         const GemmMethod& method,
                                         const float* weights);

  std::vector<PackedFilter> packed;
};

// No function may come before a residual. Fails only for want of scratch
// memory.
absl::Status RunConv(Context& context, const ConvArgs& args,
                     const DepthParts& parts);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DEPTH_PARTS_H_
