#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/float_kernels.h"
#include "strider/ops/nn/cpu/vector_math.h"
#include "strider/ops/nn/functions.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

namespace isa = STRIDER_ISA_NAMESPACE;
using internal::Function;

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
[[gnu::flatten]] void Apply(const Function& function, const float* from,
                            float* to, int64_t count) {
  const auto of = [alpha = Splat(function.alpha), beta = Splat(function.beta),
                   scale = Splat(function.scale),
                   shift = Splat(function.shift)](F32 x) {
    return MulAdd(internal::Apply(Formula{}, x, alpha, beta), scale, shift);
  };
  int64_t i = 0;
#pragma GCC unroll 2
  for (; i + kLanes <= count; i += kLanes) Store(to + i, of(Load(from + i)));
  if (i < count)
    StoreFirst(to + i, of(LoadFirst(from + i, count - i)), count - i);
}

decltype(Function::apply) KernelOf(nn::UnaryOp op) {
  decltype(Function::apply) kernel = nullptr;
  internal::ForEachFunction<VectorMath>(
      [&](const internal::FunctionRow& row, auto formula) {
        if (row.op == op) kernel = Apply<decltype(formula)>;
      });
  return kernel;
}

constexpr internal::FunctionKernels kKernels = {KernelOf};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::FunctionKernels, kKernels);
