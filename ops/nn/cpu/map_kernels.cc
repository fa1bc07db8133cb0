#include <utility>

#include "strider/core/simd/simd.h"
#include "strider/ops/nn/cpu/kernels.h"
#include "strider/ops/nn/cpu/strided.h"
#include "strider/ops/nn/cpu/vector_math.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

using internal::Block;
using internal::MapArgs;

// One loop serves every mix of adjacent and broadcast inputs: a broadcast one
// is read from a vector of copies, and its pointer does not advance.
template <typename Function, int... kInput>
STRIDER_INLINE void MapRows(const MapArgs& args, const Block& given,
                            Function function,
                            std::integer_sequence<int, kInput...>) {
  const Block block = given;
  const int64_t size = block.columns.size;
  const int64_t steps[] = {block.columns.step[kInput + 1]...};
  const int64_t whole =
      ((steps[kInput] <= 1) && ...) ? size / kLanes * kLanes : 0;
  for (int64_t row = 0; row < block.rows.size; ++row) {
    float* to = args.output + block.start.of[0] + row * block.rows.step[0];
    const float* const from[] = {args.inputs[kInput] +
                                 block.start.of[kInput + 1] +
                                 row * block.rows.step[kInput + 1]...};
    const F32 copies[] = {Splat(*from[kInput])...};
    const float* next[] = {steps[kInput] == 0
                               ? reinterpret_cast<const float*>(&copies[kInput])
                               : from[kInput]...};
    int64_t i = 0;
#pragma GCC unroll 2
    for (; i < whole; i += kLanes) {
      Store(to + i, function(Load(next[kInput])...));
      ((next[kInput] += steps[kInput] * kLanes), ...);
    }
    for (; i < size; i += kLanes) {
      const int64_t count = Min(kLanes, size - i);
      StoreFirst(to + i,
                 function(LoadStrided(from[kInput] + i * steps[kInput],
                                      steps[kInput], count)...),
                 count);
    }
  }
}

template <auto kFunction>
[[gnu::flatten]] void Unary(const MapArgs& args, const Block& block) {
  const F32 alpha = Splat(args.alpha);
  const F32 beta = Splat(args.beta);
  const auto function = [=](F32 x) {
    if constexpr (requires { kFunction(x); }) {
      return kFunction(x);
    } else {
      return kFunction(x, alpha, beta);
    }
  };
  MapRows(args, block, function, std::make_integer_sequence<int, 1>());
}

template <auto kFunction, int kInputs>
[[gnu::flatten]] void Clamped(const MapArgs& args, const Block& block) {
  const F32 low = Splat(args.alpha);
  const F32 high = Splat(args.beta);
  MapRows(
      args, block, [=](auto... x) { return Clamp(kFunction(x...), low, high); },
      std::make_integer_sequence<int, kInputs>());
}

// Where x is multiplied by a gate that closes, -inf has to give 0, not NaN.
F32 AboveMinusInfinity(F32 x) { return Max(Splat(-__FLT_MAX__), x); }

F32 Relu(F32 x) { return Max(F32{}, x); }
F32 Clip(F32 x, F32 low, F32 high) { return Clamp(x, low, high); }
F32 LeakyRelu(F32 x, F32 slope, F32) { return x < 0 ? x * slope : x; }
F32 Sigmoid(F32 x) { return 1.0F / (1.0F + ExpOfNormalRange(-x)); }
F32 HardSigmoid(F32 x, F32 alpha, F32 beta) {
  return Clamp(MulAdd(x, alpha, beta), F32{}, Splat(1.0F));
}
F32 HardSwish(F32 x) {
  return AboveMinusInfinity(x) *
         Clamp((x + 3.0F) * (1.0F / 6), F32{}, Splat(1.0F));
}
F32 Silu(F32 x) {
  return AboveMinusInfinity(x) / (1.0F + ExpOfNormalRange(-x));
}
F32 Gelu(F32 x) {
  return AboveMinusInfinity(x) *
         MulAdd(Erf(x * 0.707106781F), Splat(0.5F), Splat(0.5F));
}
// (1 + tanh u) / 2 is sigmoid(2 u), which does not cancel.
F32 GeluTanh(F32 x) {
  const F32 exponent = x * Polynomial(x * x, -0.0713548163F, -1.59576912F);
  return AboveMinusInfinity(x) / (1.0F + ExpOfNormalRange(exponent));
}
F32 Neg(F32 x) { return -x; }
F32 Reciprocal(F32 x) { return 1.0F / x; }

F32 Add(F32 a, F32 b) { return a + b; }
F32 Sub(F32 a, F32 b) { return a - b; }
F32 Mul(F32 a, F32 b) { return a * b; }
F32 Div(F32 a, F32 b) { return a / b; }
F32 Pow(F32 a, F32 b) {
  for (int i = 0; i < kLanes; ++i) a[i] = __builtin_powf(a[i], b[i]);
  return a;
}

constexpr internal::MapKernels kKernels = {
    .unary = {Unary<Relu>, Unary<Clip>, Unary<LeakyRelu>, Unary<Sigmoid>,
              Unary<HardSigmoid>, Unary<HardSwish>, Unary<Silu>, Unary<Tanh>,
              Unary<Erf>, Unary<Gelu>, Unary<GeluTanh>, Unary<Exp>, Unary<Sqrt>,
              Unary<Neg>, Unary<Abs>, Unary<Reciprocal>},
    .binary = {Clamped<Add, 2>, Clamped<Sub, 2>, Clamped<Mul, 2>,
               Clamped<Div, 2>, Clamped<Pow, 2>},
    .multiply_add = Clamped<MulAdd, 3>,
};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::MapKernels, kKernels);
