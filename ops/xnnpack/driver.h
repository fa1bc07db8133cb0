// Runs an operator on Strider's tensors. XNNPACK knows only channels-last,
// reads past its input and adds no residual, so whatever it cannot use as it is
// passes through scratch memory, a cache-sized piece at a time.

#ifndef STRIDER_OPS_XNNPACK_DRIVER_H_
#define STRIDER_OPS_XNNPACK_DRIVER_H_

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/xnnpack/operator.h"
#include "strider/ops/xnnpack/runtime.h"

namespace strider::internal::xnnpack {

// What is wrong, if XNNPACK cannot run a valid convolution of any type.
absl::Status CheckSupported(const ConvFilter& filter, ConvAlgorithm algorithm,
                            const Shape& input);

// Writes `count` elements of the output from element `first`, in memory order,
// given the operator's results for them.
using Epilogue =
    absl::FunctionRef<void(const void* results, int64_t first, int64_t count)>;

struct Job {
  const ConvFilter& filter;
  const ConstTensorView& input;
  const TensorView& output;
  bool flip_sign = false;  // Of each input byte, between uint8 and int8.
  std::optional<Epilogue> epilogue;  // Without one, the results are the output.
};

absl::Status Drive(const Job& job, Runtime& runtime, Operator& op);

}  // namespace strider::internal::xnnpack

#endif  // STRIDER_OPS_XNNPACK_DRIVER_H_
