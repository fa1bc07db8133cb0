// The vector layer. Include it only from sources of a strider_simd_library,
// which compiles them once per instruction set.
//
// Keep all code in such a source inside strider::STRIDER_ISA_NAMESPACE, and
// call no inline function or template from outside it (not even std::min): the
// linker keeps one copy of those, and it may be the AVX-512 one.
//
// F32 and I32 are the compiler's vector types, of kLanes elements each, so
// + - * / & | ^, comparisons, `mask ? a : b` and v[lane] work on them. Each
// instruction set's header adds these, which mean the same everywhere:
//
//   kIsa, kRegisters
//   F32 Splat(float), I32 Splat(int32_t)
//   F32 MulAdd(a, b, c)        a * b + c, fused where the hardware can
//   F32 Min(a, b), Max(a, b)   a < b ? a : b, a > b ? a : b; b if either is NaN
//   I32 RoundToInt(F32)        half to even; the value must be within 2^22
//   F32 LoadFirst(p, n)        n <= kLanes floats, then zeros; reads no more
//   StoreFirst(p, v, n)        the first n <= kLanes floats
//   I32 LoadBytes(p)           kLanes bytes, zero-extended
//   I32 LoadBytePairs(p)       twice as many, zero-extended to int16
//   StoreBytes(p, I32)         the low byte of each lane
//
// and the integer dot products, whose sums wrap around:
//
//   I32 DotPairs(sum, x, w)    adds the dot product of each lane's two int16s
//   I32 DotQuads(sum, x, w)    the same for four bytes, signed in `w`
//   kQuadDot                   how DotQuads treats the bytes (see QuadDot)
//
// and, only where DotQuads saturates, its first half:
//
//   I32 MultiplyBytePairs(x, w)  int16s, each the saturated sum of two products

#ifndef STRIDER_CORE_SIMD_SIMD_H_
#define STRIDER_CORE_SIMD_SIMD_H_

#include <cstdint>
#include <utility>

#include "strider/core/simd/dispatch.h"

#if defined(STRIDER_SIMD_AVX2) || defined(STRIDER_SIMD_AVX_VNNI)
#include "strider/core/simd/avx2.h"
#elif defined(STRIDER_SIMD_AVX512) || defined(STRIDER_SIMD_AVX512_VNNI) || \
    defined(STRIDER_SIMD_AMX)
#include "strider/core/simd/avx512.h"
#elif defined(STRIDER_SIMD_NEON) || defined(STRIDER_SIMD_NEON_DOT)
#include "strider/core/simd/neon.h"
#else
#include "strider/core/simd/portable.h"
#endif

// Makes `table`, a constant in the instruction set's namespace, the one that
// dispatch.h returns for `Table`. Use it outside any namespace.
#define STRIDER_EXPORT_KERNELS(Table, table)                           \
  namespace strider {                                                  \
  template <>                                                          \
  const Table& CompiledKernels<Table, STRIDER_ISA_NAMESPACE::kIsa>() { \
    return STRIDER_ISA_NAMESPACE::table;                               \
  }                                                                    \
  }                                                                    \
  static_assert(true)

namespace strider::STRIDER_ISA_NAMESPACE {

// For arithmetic that wraps around.
using U16 = uint16_t __attribute__((vector_size(sizeof(I32))));
using U32 = uint32_t __attribute__((vector_size(sizeof(I32))));

// None of these needs an aligned pointer.
template <typename T>
STRIDER_INLINE T LoadAs(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof(value));
  return value;
}
STRIDER_INLINE F32 Load(const float* from) { return LoadAs<F32>(from); }
STRIDER_INLINE I32 Load(const int32_t* from) { return LoadAs<I32>(from); }

template <typename T>
STRIDER_INLINE void Store(void* to, T value) {
  __builtin_memcpy(to, &value, sizeof(value));
}

// Returns `v`, but hides where it came from. Otherwise gcc reloads a vector
// from memory for each use.
template <typename Vector>
STRIDER_INLINE Vector InRegister(Vector v) {
#if defined(__x86_64__) && !defined(STRIDER_SIMD_EMULATED)
  asm("" : "+v"(v));
#endif
  return v;
}

// Only declared, unless the instruction set has defined it.
I32 MultiplyBytePairs(I32 x, I32 w);

STRIDER_INLINE F32 ToFloat(I32 v) { return __builtin_convertvector(v, F32); }

// Toward zero; the value must fit.
STRIDER_INLINE I32 TruncateToInt(F32 v) {
  return __builtin_convertvector(v, I32);
}

// NaN stays NaN.
STRIDER_INLINE F32 Clamp(F32 v, F32 low, F32 high) {
  return Min(high, Max(low, v));
}

template <int kMask, int... kLane>
STRIDER_INLINE F32 SwapLanes(F32 v, std::integer_sequence<int, kLane...>) {
  return __builtin_shufflevector(v, v, (kLane ^ kMask)...);
}

// Lane i of the result is lane i ^ kMask of `v`.
template <int kMask>
STRIDER_INLINE F32 SwapLanes(F32 v) {
  return SwapLanes<kMask>(v, std::make_integer_sequence<int, kLanes>());
}

// Leaves in every lane the combination of all of them.
template <int kMask = kLanes / 2, typename Combine>
STRIDER_INLINE F32 CombineLanes(F32 v, Combine combine) {
  v = combine(v, SwapLanes<kMask>(v));
  if constexpr (kMask > 1) v = CombineLanes<kMask / 2>(v, combine);
  return v;
}

// 0, 1, 2 and so on.
STRIDER_INLINE I32 LaneNumbers() {
  I32 lane = {};
  STRIDER_UNROLL
  for (int i = 0; i < kLanes; ++i) lane[i] = i;
  return lane;
}

// Lane i of the result is lane indices[i] % kLanes of `v`.
template <typename Vector>
STRIDER_INLINE Vector Permute(Vector v, I32 indices) {
#ifdef __clang__
  Vector picked = {};
  for (int i = 0; i < kLanes; ++i) picked[i] = v[indices[i] & (kLanes - 1)];
  return picked;
#else
  return __builtin_shuffle(v, indices);
#endif
}

template <int kHalf, int... kLane>
STRIDER_INLINE I32 JoinHalves(I32 a, I32 b,
                              std::integer_sequence<int, kLane...>) {
  return reinterpret_cast<I32>(__builtin_shufflevector(reinterpret_cast<U16>(a),
                                                       reinterpret_cast<U16>(b),
                                                       (2 * kLane + kHalf)...));
}

// The low (0) or the high (1) 16 bits of each lane of `a`, then those of `b`.
template <int kHalf>
STRIDER_INLINE I32 JoinHalves(I32 a, I32 b) {
  return JoinHalves<kHalf>(a, b, std::make_integer_sequence<int, 2 * kLanes>());
}

constexpr STRIDER_INLINE int64_t Min(int64_t a, int64_t b) {
  return a < b ? a : b;
}
constexpr STRIDER_INLINE int64_t Max(int64_t a, int64_t b) {
  return a > b ? a : b;
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_CORE_SIMD_SIMD_H_
