// Float32 functions of each element, and arithmetic with NumPy's broadcasting.
//
//   nn::Unary(context, {nn::UnaryOp::kSilu}, x, x);
//   nn::Binary(context, nn::BinaryOp::kAdd, x, skip, x, Activation::Relu());
//
// nn.h states what all the operators share. The output may be an input itself,
// in the same shape and layout.

#ifndef STRIDER_OPS_NN_ELEMENTWISE_H_
#define STRIDER_OPS_NN_ELEMENTWISE_H_

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/nn/unary_op.h"

namespace strider::nn {

absl::Status Unary(Context& context, const UnaryFunction& function,
                   const ConstTensorView& input, const TensorView& output);

enum class BinaryOp {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kPow,
  kMin,  // These two give NaN if either side is NaN.
  kMax,
  kPRelu,  // a < 0 ? a b : a
};

// The shape to which NumPy broadcasts `a` and `b`.
absl::StatusOr<Shape> BroadcastShape(const Shape& a, const Shape& b);

// output = activation(a op b), of shape BroadcastShape(a, b).
absl::Status Binary(Context& context, BinaryOp op, const ConstTensorView& a,
                    const ConstTensorView& b, const TensorView& output,
                    const Activation& activation = {});

}  // namespace strider::nn

#endif  // STRIDER_OPS_NN_ELEMENTWISE_H_
