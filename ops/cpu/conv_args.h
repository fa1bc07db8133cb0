// One run of a convolution of any element type, as the CPU code sees it.

#ifndef STRIDER_OPS_CPU_CONV_ARGS_H_
#define STRIDER_OPS_CPU_CONV_ARGS_H_

#include <cstddef>
#include <cstdint>

#include "strider/core/tensor.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/kernel.h"
#include "strider/ops/cpu/patch.h"

namespace strider::internal {

// The tensors have passed ConvFilter::CheckRun().
struct ConvArgs {
  // `offset` bytes into the output and the residual, with no step.
  Destination DestinationAt(int64_t offset) const {
    return {static_cast<std::byte*>(output.raw_data()) + offset,
            residual != nullptr
                ? static_cast<const std::byte*>(residual) + offset
                : nullptr};
  }

  const ConvFilter& filter;
  Conversion conversion;
  const void* epilogue;  // Passed to the kernels.
  const ConstTensorView& input;
  const TensorView& output;
  const void* residual;  // Arranged like the output; may be null.
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_CONV_ARGS_H_
