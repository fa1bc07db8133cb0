// What a backend implements to run Conv2d, which has checked every argument.

#ifndef STRIDER_OPS_CONV_BACKEND_H_
#define STRIDER_OPS_CONV_BACKEND_H_

#include <string>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/memory.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/conv_geometry.h"

namespace strider::internal {

// On the CPU.
struct FloatWeights {
  ConvFilter filter;
  ConvAlgorithm algorithm;  // A backend that cannot honour it fails.
  Tensor values;            // Channels-last.
  Buffer bias;              // See MakeChannelArray(). Zeros if there is none.
  bool has_bias;
};

// The tensors are on the context's device, and may be empty.
struct FloatConvRun {
  const ConstTensorView& input;
  const TensorView& output;
  const PostOps& post;
  std::string* kernel_name;  // Receives what KernelName() gives, unless null.
};

// The methods are those of Conv2d, and thread-safe likewise.
class FloatConv {
 public:
  virtual ~FloatConv() = default;

  virtual absl::Status Prepare(const Context& context,
                               const Shape& input) const = 0;
  virtual absl::StatusOr<std::string> KernelName(const Context& context,
                                                 const Shape& input) const = 0;
  virtual absl::Status Run(Context& context, const FloatConvRun& run) const = 0;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CONV_BACKEND_H_
