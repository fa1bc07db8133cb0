// The functions of one element, for Unary() of elementwise.h, which is the
// header to include. This one is apart so that kernels need no Abseil.

#ifndef STRIDER_OPS_NN_UNARY_OP_H_
#define STRIDER_OPS_NN_UNARY_OP_H_

namespace strider::nn {

// NaN gives NaN, and an infinity gives the function's limit, or NaN if it has
// none.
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
  kSoftplus,         // ln(1 + e^x)
  kElu,              // x < 0 ? alpha (e^x - 1) : x
  kSelu,             // beta times kElu
  kCelu,             // x < 0 ? alpha (e^(x / alpha) - 1) : x
  kMish,             // x tanh(softplus(x))
  kSoftsign,         // x / (1 + |x|)
  kSwish,            // x sigmoid(alpha x)
  kThresholdedRelu,  // x <= alpha ? 0 : x
  kLog,
  kSin,
  kCos,
  kFloor,
  kCeil,
  kRound,  // Half to even.
  kSign,
};

struct UnaryFunction {
  UnaryOp op;
  float alpha = 0;  // Both are ignored unless the formula names them.
  float beta = 0;
};

}  // namespace strider::nn

#endif  // STRIDER_OPS_NN_UNARY_OP_H_
