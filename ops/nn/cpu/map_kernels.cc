#include <utility>

#include "strider/core/simd/simd.h"
#include "strider/ops/nn/cpu/kernels.h"
#include "strider/ops/nn/cpu/strided.h"
#include "strider/ops/nn/cpu/vector_math.h"
#include "strider/ops/nn/functions.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

namespace isa = STRIDER_ISA_NAMESPACE;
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

// The arithmetic of functions.h.
struct VectorMath {
  using Value = F32;

  static F32 Splat(float x) { return isa::Splat(x); }
  static F32 MulAdd(F32 a, F32 b, F32 c) { return isa::MulAdd(a, b, c); }
  static F32 Max(F32 a, F32 b) { return isa::Max(a, b); }
  static F32 Clamp(F32 x, F32 low, F32 high) {
    return isa::Clamp(x, low, high);
  }
  static F32 Polynomial(F32 x, auto... c) { return isa::Polynomial(x, c...); }
  static F32 Abs(F32 x) { return isa::Abs(x); }
  static F32 Sqrt(F32 x) { return isa::Sqrt(x); }
  static F32 Exp(F32 x) { return isa::Exp(x); }
  static F32 Exp2(F32 x) { return isa::Exp2(x); }
  static F32 OnePlusExp(F32 x) { return 1.0F + ExpOfNormalRange(x); }
  static F32 Tanh(F32 x) { return isa::Tanh(x); }
  static F32 Erf(F32 x) { return isa::Erf(x); }
  static F32 Expm1(F32 x) { return isa::Expm1(x); }
  static F32 Log(F32 x) { return isa::Log(x); }
  static F32 Round(F32 x) { return isa::Round(x); }
  // These are rarely hot, and large arguments take a long reduction.
  [[gnu::noinline]] static F32 Sin(F32 x) {
    for (int i = 0; i < kLanes; ++i) x[i] = __builtin_sinf(x[i]);
    return x;
  }
  [[gnu::noinline]] static F32 Cos(F32 x) {
    for (int i = 0; i < kLanes; ++i) x[i] = __builtin_cosf(x[i]);
    return x;
  }
};

template <typename Formula>
[[gnu::flatten]] void Unary(const MapArgs& args, const Block& block) {
  const F32 alpha = Splat(args.alpha);
  const F32 beta = Splat(args.beta);
  MapRows(
      args, block,
      [=](F32 x) { return internal::Apply(Formula{}, x, alpha, beta); },
      std::make_integer_sequence<int, 1>());
}

internal::MapKernel UnaryKernel(nn::UnaryOp op) {
  internal::MapKernel kernel = nullptr;
  internal::ForEachFunction<VectorMath>(
      [&](const internal::FunctionRow& row, auto formula) {
        if (row.op == op) kernel = Unary<decltype(formula)>;
      });
  return kernel;
}

template <auto kFunction, int kInputs>
[[gnu::flatten]] void Clamped(const MapArgs& args, const Block& block) {
  const F32 low = Splat(args.alpha);
  const F32 high = Splat(args.beta);
  MapRows(
      args, block, [=](auto... x) { return Clamp(kFunction(x...), low, high); },
      std::make_integer_sequence<int, kInputs>());
}

F32 Add(F32 a, F32 b) { return a + b; }
F32 Sub(F32 a, F32 b) { return a - b; }
F32 Mul(F32 a, F32 b) { return a * b; }
F32 Div(F32 a, F32 b) { return a / b; }
F32 Pow(F32 a, F32 b) {
  for (int i = 0; i < kLanes; ++i) a[i] = __builtin_powf(a[i], b[i]);
  return a;
}
F32 PRelu(F32 a, F32 b) { return a < 0 ? a * b : a; }

constexpr internal::MapKernels kKernels = {
    .unary = UnaryKernel,
    .binary = {Clamped<Add, 2>, Clamped<Sub, 2>, Clamped<Mul, 2>,
               Clamped<Div, 2>, Clamped<Pow, 2>, Clamped<MinOrNan, 2>,
               Clamped<MaxOrNan, 2>, Clamped<PRelu, 2>},
    .multiply_add = Clamped<MulAdd, 3>,
};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::MapKernels, kKernels);
