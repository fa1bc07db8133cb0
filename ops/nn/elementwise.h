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

namespace strider::nn {

// NaN gives NaN, and an infinity gives the function's limit.
enum class UnaryOp {
  kRelu,
  kClip,         // min(max(x, alpha), beta), so beta wins if it is the lower.
  kLeakyRelu,    // x < 0 ? alpha x : x
  kSigmoid,      // 1 / (1 + e^-x)
  kHardSigmoid,  // alpha x + beta, limited to [0, 1]. PyTorch's has 1/6, 1/2.
  kHardSwish,    // x times PyTorch's hard sigmoid
  kSilu,         // x sigmoid(x)
  kTanh,
  kErf,
  kGelu,      // x (1 + erf(x / sqrt 2)) / 2
  kGeluTanh,  // x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2
  kExp,
  kSqrt,
  kNeg,
  kAbs,
  kReciprocal,
};

struct UnaryFunction {
  UnaryOp op;
  float alpha = 0;  // Both are ignored unless the formula names them.
  float beta = 0;
};

absl::Status Unary(Context& context, const UnaryFunction& function,
                   const ConstTensorView& input, const TensorView& output);

enum class BinaryOp { kAdd, kSub, kMul, kDiv, kPow };

// The shape to which NumPy broadcasts `a` and `b`.
absl::StatusOr<Shape> BroadcastShape(const Shape& a, const Shape& b);

// output = activation(a op b), of shape BroadcastShape(a, b).
absl::Status Binary(Context& context, BinaryOp op, const ConstTensorView& a,
                    const ConstTensorView& b, const TensorView& output,
                    const Activation& activation = {});

}  // namespace strider::nn

#endif  // STRIDER_OPS_NN_ELEMENTWISE_H_
