// What a backend implements to run Conv2d, which has checked every argument.

#ifndef STRIDER_OPS_CONV_BACKEND_H_
#define STRIDER_OPS_CONV_BACKEND_H_

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "strider/core/memory.h"
#include "strider/core/tensor.h"
#include "strider/ops/backend_set.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/conv_geometry.h"

namespace strider::internal {

// On the CPU.
struct FloatWeights {
  // Calls `use` with the values, also if they have been released.
  template <typename Use>
  auto WithValues(const Use& use) const {
    if (!reload) return use(values);
    const absl::StatusOr<Tensor> loaded = reload();
    return loaded.ok() ? use(*loaded) : loaded.status();
  }

  ConvFilter filter;
  ConvAlgorithm algorithm;  // A backend that cannot honour it fails.
  Precision precision;
  Tensor values;  // Channels-last.
  Buffer bias;    // See MakeChannelArray(). Zeros if there is none.
  bool has_bias;
  std::function<absl::StatusOr<Tensor>()> reload;  // If so, `values` is empty.
};

// The tensors are on the context's device, and may be empty.
struct FloatConvRun {
  const ConstTensorView& input;
  const TensorView& output;
  const PostOps& post;
  std::string* kernel_name;  // Receives what KernelName() gives, unless null.
};

using FloatConv = BackendConv<Shape, FloatConvRun>;

// Each is defined only where its backend is linked.
using FloatConvMaker =
    absl::StatusOr<std::unique_ptr<FloatConv>>(const FloatWeights&);
// Packs for the default instruction set, unless the shape decides how.
FloatConvMaker MakeNativeFloatConv;
// The first run packs the weights, because the packing holds the activation.
FloatConvMaker MakeXnnpackFloatConv;
FloatConvMaker MakeCudaFloatConv;

}  // namespace strider::internal

#endif  // STRIDER_OPS_CONV_BACKEND_H_
