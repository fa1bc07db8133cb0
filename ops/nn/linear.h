// A float32 fully connected layer. Create it once, run it often:
//
//   absl::StatusOr<nn::Linear> linear = nn::Linear::Create({}, weights, bias);
//   absl::Status status = linear->Run(context, input, output);
//
// output = activation(input weights^T + bias). nn.h states what all the
// operators share.

#ifndef STRIDER_OPS_NN_LINEAR_H_
#define STRIDER_OPS_NN_LINEAR_H_

#include <memory>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv2d.h"

namespace strider::nn {

struct LinearOptions {
  // The weights are {in, out}, as a MatMul has them, not PyTorch's {out, in}.
  bool transposed_weights = false;
  // With kFast it is a 1x1 Conv2d, and a run allocates a copy of any tensor
  // that is not contiguous.
  Precision precision = Precision::kFloat32;
};

// Copies share the packed weights. Safe to run from many threads at once.
class Linear {
 public:
  // `bias` is {out}. The weights and the bias are copied.
  static absl::StatusOr<Linear> Create(
      const LinearOptions& options, const ConstTensorView& weights,
      const std::optional<ConstTensorView>& bias = std::nullopt);

  // {..., out} for an input of {..., in}.
  absl::StatusOr<Shape> OutputShape(const Shape& input) const;

  // Fastest when the last axis varies fastest, so for contiguous tensors.
  absl::Status Run(Context& context, const ConstTensorView& input,
                   const TensorView& output,
                   const Activation& activation = {}) const;

  // The same with a residual, which is added before the activation.
  absl::Status RunWith(Context& context, const ConstTensorView& input,
                       const TensorView& output, const PostOps& post) const;

 private:
  struct Packed;
  explicit Linear(std::shared_ptr<const Packed> packed)
      : packed_(std::move(packed)) {}

  std::shared_ptr<const Packed> packed_;
};

}  // namespace strider::nn

#endif  // STRIDER_OPS_NN_LINEAR_H_
