// Float32 batch norm (for inference), layer norm, group norm and softmax.
//
// nn.h states what all the operators share. The output may be the input itself,
// in the same shape and layout. A negative axis counts from the end.

#ifndef STRIDER_OPS_NN_NORMALIZE_H_
#define STRIDER_OPS_NN_NORMALIZE_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv2d.h"

namespace strider::nn {

// Each of the four is {C}.
struct BatchNormWeights {
  ConstTensorView weight;
  ConstTensorView bias;
  ConstTensorView mean;
  ConstTensorView variance;
  float epsilon = 1e-5F;
};

// Writes the `scale` and `shift`, each {C}, with which ScaleShift() computes
// (x - mean) / sqrt(variance + epsilon) * weight + bias.
absl::Status FoldBatchNorm(const BatchNormWeights& weights,
                           const TensorView& scale, const TensorView& shift);

// output = activation(input * scale[c] + shift[c]) for an input of {N, C, ...}.
absl::Status ScaleShift(Context& context, const ConstTensorView& input,
                        const ConstTensorView& scale,
                        const ConstTensorView& shift, const TensorView& output,
                        const Activation& activation = {});

struct LayerNormOptions {
  // Mean and variance are taken over the axes from `axis` to `last_axis`. ONNX
  // and PyTorch end at the last; 1 to 1 normalizes each pixel's channels.
  int64_t axis = -1;
  int64_t last_axis = -1;
  float epsilon = 1e-5F;
  // Each has the shape of those axes.
  std::optional<ConstTensorView> weight;
  std::optional<ConstTensorView> bias;
  // Takes the mean to be 0, which makes this RMS normalization.
  bool root_mean_square = false;
};

// output = (input - mean) / sqrt(variance + epsilon) * weight + bias
absl::Status LayerNorm(Context& context, const LayerNormOptions& options,
                       const ConstTensorView& input, const TensorView& output);

struct GroupNormOptions {
  int64_t groups = 1;  // It divides C. Instance norm has C groups.
  float epsilon = 1e-5F;
  // Each is {C}.
  std::optional<ConstTensorView> weight;
  std::optional<ConstTensorView> bias;
};

// For an input of {N, C, ...}, with the mean and variance of each image's group
// of neighbouring channels:
// output = activation((input - mean) / sqrt(variance + epsilon) * weight +
// bias)
absl::Status GroupNorm(Context& context, const GroupNormOptions& options,
                       const ConstTensorView& input, const TensorView& output,
                       const Activation& activation = {});

// e^x over the sum of e^x along `axis`. As in PyTorch, a line that holds NaN or
// +inf, or only -inf, becomes NaN.
absl::Status Softmax(Context& context, int64_t axis,
                     const ConstTensorView& input, const TensorView& output);

}  // namespace strider::nn

#endif  // STRIDER_OPS_NN_NORMALIZE_H_
