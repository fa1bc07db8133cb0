// What a backend implements to run QuantizedConv2d, which has checked every
// argument. Its Int8Weights are on the CPU.

#ifndef STRIDER_QUANT_CONV_BACKEND_H_
#define STRIDER_QUANT_CONV_BACKEND_H_

#include <string>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/quant/cpu/int8_weights.h"
#include "strider/quant/quantized_conv2d.h"

namespace strider::internal {

// The tensors are on the context's device, and may be empty.
struct Int8ConvRun {
  const QuantizedInput& input;
  const QuantizedOutput& output;
  const QuantizedPostOps& post;
  std::string* kernel_name;  // Receives what KernelName() gives, unless null.
};

// The methods are those of QuantizedConv2d, and thread-safe likewise.
class Int8Conv {
 public:
  virtual ~Int8Conv() = default;

  virtual absl::Status Prepare(const Context& context,
                               const Shape& input) const = 0;
  virtual absl::StatusOr<std::string> KernelName(
      const Context& context, const QuantizedInput& input) const = 0;
  virtual absl::Status Run(Context& context, const Int8ConvRun& run) const = 0;
};

}  // namespace strider::internal

#endif  // STRIDER_QUANT_CONV_BACKEND_H_
