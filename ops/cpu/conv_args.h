// One run of a convolution of any element type, as the CPU code sees it.

#ifndef STRIDER_OPS_CPU_CONV_ARGS_H_
#define STRIDER_OPS_CPU_CONV_ARGS_H_

#include <cstddef>
#include <cstdint>

#include "strider/core/tensor.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/direct/kernels.h"

namespace strider::internal {

// How input elements become operands.
struct Conversion {
  bool is_identity = false;  // If so, kernels may read the input where it lies.
  uint8_t flip = 0;          // These two are as in ConvertArgs.
  uint8_t zero_point = 0;
  uint8_t padding_byte = 0;  // Every byte of an operand in the padding.
};

// The tensors are checked, and of rank 3 to 5; see tensor_maps.h.
struct ConvArgs {
  bool empty() const {
    return filter.Images(input.shape()).num_elements() == 0;
  }

  // `offset` bytes into the output and the residual, with no step.
  Destination DestinationAt(int64_t offset) const {
    return {static_cast<std::byte*>(output.raw_data()) + offset,
            residual != nullptr
                ? static_cast<const std::byte*>(residual) + offset
                : nullptr};
  }

  const ConvFilter& filter;
  Conversion conversion;
  const EpilogueArgs* epilogue;
  const ConstTensorView& input;
  const TensorView& output;
  const void* residual;  // Arranged like the output; may be null.
  Pitches pitches;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_CONV_ARGS_H_
