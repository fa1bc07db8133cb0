// What a backend implements to run QuantizedConv2d, which has checked every
// argument. Its Int8Weights are on the CPU.

#ifndef STRIDER_QUANT_CONV_BACKEND_H_
#define STRIDER_QUANT_CONV_BACKEND_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "strider/ops/backend_set.h"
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

// Checks each tensor of a run by itself, with its parameters.
absl::Status CheckInt8Views(Device device, const QuantizedInput& input,
                            const QuantizedOutput& output,
                            const QuantizedPostOps& post);

using Int8Conv = BackendConv<QuantizedInput, Int8ConvRun>;

// Each is defined only where its backend is linked.
using Int8ConvMaker =
    absl::StatusOr<std::unique_ptr<Int8Conv>>(const Int8Weights&);
// Packs the fastest form for the default instruction set.
Int8ConvMaker MakeNativeInt8Conv;
// Its results are within 1 of native's, or with a residual within 2 + residual
// scale / output scale / 2. The first run packs, as the packing holds scales.
Int8ConvMaker MakeXnnpackInt8Conv;
// Its results are native's wherever the sums stay below 2^24, and within 1
// elsewhere; a run for which that cannot be proven is refused.
Int8ConvMaker MakeCudaInt8Conv;

}  // namespace strider::internal

#endif  // STRIDER_QUANT_CONV_BACKEND_H_
