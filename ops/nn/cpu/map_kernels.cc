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

// An input that is not adjacent passes through the output.
void Unary(const MapArgs& args, const Block& block) {
  const int64_t size = block.columns.size;
  const int64_t step = block.columns.step[1];
  for (int64_t row = 0; row < block.rows.size; ++row) {
    float* to = args.output + block.start.of[0] + row * block.rows.step[0];
    const float* from =
        args.inputs[0] + block.start.of[1] + row * block.rows.step[1];
    for (int64_t i = 0; step != 1 && i < size; ++i) to[i] = from[i * step];
    args.function.apply(args.function, step == 1 ? from : to, to, size);
  }
}

template <auto kFunction, int kInputs>
[[gnu::flatten]] void Clamped(const MapArgs& args, const Block& block) {
  const F32 low = Splat(args.min);
  const F32 high = Splat(args.max);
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
    .unary = Unary,
    .binary = {Clamped<Add, 2>, Clamped<Sub, 2>, Clamped<Mul, 2>,
               Clamped<Div, 2>, Clamped<Pow, 2>, Clamped<MinOrNan, 2>,
               Clamped<MaxOrNan, 2>, Clamped<PRelu, 2>},
    .multiply_add = Clamped<MulAdd, 3>,
};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::MapKernels, kKernels);
