// Each UnaryOp as one row and one formula, from which its SIMD and CUDA
// kernels, its ONNX operator, its cost and its name all follow.

#ifndef STRIDER_OPS_NN_FUNCTIONS_H_
#define STRIDER_OPS_NN_FUNCTIONS_H_

#include <cfloat>
#include <cmath>
#include <optional>

#include "strider/ops/nn/unary_op.h"

#ifdef __CUDACC__
#define STRIDER_ANYWHERE __host__ __device__
#else
#define STRIDER_ANYWHERE
#endif

namespace strider::internal {

struct FunctionRow {
  nn::UnaryOp op;
  const char* name;
  // A comparison, a division and an elementary function each count as one.
  int flops;
  // The ONNX operator that is just this function, how many of the attributes
  // alpha and beta it has, and their defaults.
  const char* onnx = nullptr;
  int attributes = 0;
  float alpha = 0;
  float beta = 0;
};

// Calls row(FunctionRow, formula) for each function. A formula takes x, or x,
// alpha and beta, and is written in the arithmetic `M`: ScalarMath below, or
// the vectors of an instruction set.
template <typename M, typename Visitor>
STRIDER_ANYWHERE void ForEachFunction(Visitor row) {
  using enum nn::UnaryOp;
  using V = typename M::Value;
  struct Parts {
    // Where x is multiplied by a gate that closes, -inf has to give 0, not NaN.
    STRIDER_ANYWHERE static V Gated(V x) {
      return M::Max(M::Splat(-FLT_MAX), x);
    }
    STRIDER_ANYWHERE static V Unit(V x) {
      return M::Clamp(x, V{}, M::Splat(1));
    }
    STRIDER_ANYWHERE static V Finite(V x) {
      return M::Clamp(x, M::Splat(-FLT_MAX), M::Splat(FLT_MAX));
    }
    STRIDER_ANYWHERE static V Elu(V x, V alpha, V exponent) {
      return x < 0 ? alpha * M::Expm1(exponent) : x;
    }
    STRIDER_ANYWHERE static V Floor(V x) {
      const V nearest = M::Round(x);
      return nearest > x ? nearest - 1.0F : nearest;
    }
  };
  row({kRelu, "relu", 1, "Relu"}, [](V x) { return M::Max(V{}, x); });
  row({kClip, "clip", 2},
      [](V x, V low, V high) { return M::Clamp(x, low, high); });
  row({kLeakyRelu, "leaky_relu", 2, "LeakyRelu", 1, 0.01F},
      [](V x, V slope, V) { return x < 0 ? x * slope : x; });
  row({kSigmoid, "sigmoid", 3, "Sigmoid"},
      [](V x) { return 1.0F / M::OnePlusExp(-x); });
  row({kHardSigmoid, "hard_sigmoid", 4, "HardSigmoid", 2, 0.2F, 0.5F},
      [](V x, V alpha, V beta) {
        return Parts::Unit(M::MulAdd(x, alpha, beta));
      });
  row({kHardSwish, "hard_swish", 5, "HardSwish"}, [](V x) {
    return Parts::Gated(x) * Parts::Unit((x + 3.0F) * (1.0F / 6));
  });
  row({kSilu, "silu", 4},
      [](V x) { return Parts::Gated(x) / M::OnePlusExp(-x); });
  row({kTanh, "tanh", 1, "Tanh"}, [](V x) { return M::Tanh(x); });
  row({kErf, "erf", 1, "Erf"}, [](V x) { return M::Erf(x); });
  // max(x, 0) less |x| times the normal distribution's tail, which is fitted by
  // its logarithm. 1 + erf would cancel for negative x.
  row({kGelu, "gelu", 5}, [](V x) {
    const V a = M::Abs(x);
    const V tail = M::Exp2(M::Polynomial(
        a, -5.86406442e-07F, 3.99021899e-05F, -0.000789905482F, 0.00808161524F,
        -0.0533308151F, -0.458888236F, -1.15114627F, -1.0F));
    return M::Max(V{}, x) - (a < 9 ? a * tail : V{});
  });
  // (1 + tanh u) / 2 is sigmoid(2 u), which does not cancel.
  row({kGeluTanh, "gelu_tanh", 9}, [](V x) {
    const V exponent = x * M::Polynomial(x * x, -0.0713548163F, -1.59576912F);
    return Parts::Gated(x) / M::OnePlusExp(exponent);
  });
  row({kExp, "exp", 1, "Exp"}, [](V x) { return M::Exp(x); });
  row({kSqrt, "sqrt", 1, "Sqrt"}, [](V x) { return M::Sqrt(x); });
  row({kNeg, "neg", 1, "Neg"}, [](V x) { return -x; });
  row({kAbs, "abs", 1, "Abs"}, [](V x) { return M::Abs(x); });
  row({kReciprocal, "reciprocal", 1, "Reciprocal"},
      [](V x) { return 1.0F / x; });
  // max(x, 0) + ln(1 + t) with t = e^-|x|, which cannot overflow. The logarithm
  // is 2 atanh(s) with s = t / (2 + t), whose series is short, as s <= 1/3.
  row({kSoftplus, "softplus", 3, "Softplus"}, [](V x) {
    const V t = M::Exp(-M::Abs(x));
    const V two_s = t / M::Polynomial(t, 0.5F, 1.0F);
    const V series =
        M::Polynomial(two_s * two_s * 0.25F, 1.0F / 13, 1.0F / 11, 1.0F / 9,
                      1.0F / 7, 1.0F / 5, 1.0F / 3, 1.0F);
    return M::MulAdd(two_s, series, M::Max(V{}, x));
  });
  row({kElu, "elu", 4, "Elu", 1, 1},
      [](V x, V alpha, V) { return Parts::Elu(x, alpha, x); });
  // ONNX calls its second attribute gamma.
  row({kSelu, "selu", 5, nullptr, 2, 1.67326319F, 1.05070102F},
      [](V x, V alpha, V gamma) { return gamma * Parts::Elu(x, alpha, x); });
  row({kCelu, "celu", 5, "Celu", 1, 1},
      [](V x, V alpha, V) { return Parts::Elu(x, alpha, x / alpha); });
  // tanh(ln(1 + t)) is n / (n + 2) with n = t (t + 2), and is 1 from e^20 on.
  row({kMish, "mish", 5, "Mish"}, [](V x) {
    const V t = M::Exp(x > 20 ? M::Splat(20) : x);
    const V n = t * (t + 2.0F);
    return Parts::Gated(x) * (n / (n + 2.0F));
  });
  row({kSoftsign, "softsign", 3, "Softsign"}, [](V x) {
    const V finite = Parts::Finite(x);
    return finite / (1.0F + M::Abs(finite));
  });
  // The sign of alpha says at which infinity the gate closes.
  row({kSwish, "swish", 5, "Swish", 1, 1}, [](V x, V alpha, V) {
    const V divisor = M::OnePlusExp(-alpha * Parts::Finite(x));
    return divisor > FLT_MAX ? V{} : x / divisor;
  });
  row({kThresholdedRelu, "thresholded_relu", 1, "ThresholdedRelu", 1, 1},
      [](V x, V alpha, V) { return x <= alpha ? V{} : x; });
  row({kLog, "log", 1, "Log"}, [](V x) { return M::Log(x); });
  row({kSin, "sin", 1, "Sin"}, [](V x) { return M::Sin(x); });
  row({kCos, "cos", 1, "Cos"}, [](V x) { return M::Cos(x); });
  row({kFloor, "floor", 1, "Floor"}, [](V x) { return Parts::Floor(x); });
  row({kCeil, "ceil", 1, "Ceil"}, [](V x) { return -Parts::Floor(-x); });
  row({kRound, "round", 1, "Round"}, [](V x) { return M::Round(x); });
  row({kSign, "sign", 2, "Sign"}, [](V x) {
    const V negative = x < 0 ? M::Splat(-1) : x;
    return x > 0 ? M::Splat(1) : negative;
  });
}

template <typename Formula, typename V>
STRIDER_ANYWHERE V Apply(Formula formula, V x, V alpha, V beta) {
  if constexpr (requires { formula(x); }) {
    return formula(x);
  } else {
    return formula(x, alpha, beta);
  }
}

// One float at a time, as a GPU's thread works.
struct ScalarMath {
  using Value = float;

  STRIDER_ANYWHERE static float Splat(float x) { return x; }
  STRIDER_ANYWHERE static float MulAdd(float a, float b, float c) {
    return fmaf(a, b, c);
  }
  // b if either is NaN.
  STRIDER_ANYWHERE static float Max(float a, float b) { return a > b ? a : b; }
  STRIDER_ANYWHERE static float Clamp(float x, float low, float high) {
    return high < Max(low, x) ? high : Max(low, x);
  }
  // The coefficients start at the highest power.
  template <typename... Floats>
  STRIDER_ANYWHERE static float Polynomial(float x, float sum, Floats... rest) {
    ((sum = fmaf(sum, x, rest)), ...);
    return sum;
  }
  STRIDER_ANYWHERE static float Abs(float x) { return fabsf(x); }
  STRIDER_ANYWHERE static float Sqrt(float x) { return sqrtf(x); }
  STRIDER_ANYWHERE static float Exp(float x) { return expf(x); }
  STRIDER_ANYWHERE static float Exp2(float x) { return exp2f(x); }
  STRIDER_ANYWHERE static float OnePlusExp(float x) { return 1 + expf(x); }
  STRIDER_ANYWHERE static float Tanh(float x) { return tanhf(x); }
  STRIDER_ANYWHERE static float Erf(float x) { return erff(x); }
  STRIDER_ANYWHERE static float Expm1(float x) { return expm1f(x); }
  STRIDER_ANYWHERE static float Log(float x) { return logf(x); }
  STRIDER_ANYWHERE static float Sin(float x) { return sinf(x); }
  STRIDER_ANYWHERE static float Cos(float x) { return cosf(x); }
  STRIDER_ANYWHERE static float Round(float x) { return rintf(x); }
};

// Absent if `op` is none of the enumerators.
inline std::optional<FunctionRow> FunctionRowOf(nn::UnaryOp op) {
  std::optional<FunctionRow> found;
  ForEachFunction<ScalarMath>([&](const FunctionRow& row, auto /*formula*/) {
    if (row.op == op) found = row;
  });
  return found;
}

}  // namespace strider::internal

#endif  // STRIDER_OPS_NN_FUNCTIONS_H_
