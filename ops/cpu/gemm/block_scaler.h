// Turns rows of floats into scaled blocks of int16s; see GemmKernels::scaled.
// Each row has a scale of its own, so no result depends on its neighbours.

#ifndef STRIDER_OPS_CPU_GEMM_BLOCK_SCALER_H_
#define STRIDER_OPS_CPU_GEMM_BLOCK_SCALER_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm/kernel.h"

namespace strider::STRIDER_ISA_NAMESPACE {

STRIDER_INLINE float SumOfLanes(F32 v) {
  return CombineLanes(v, [](F32 a, F32 b) { return a + b; })[0];
}

// Zeros from `count` on.
STRIDER_INLINE F32 ReadPadded(const float* from, int64_t i, int64_t count) {
  return i < count ? LoadFirst(from + i, Min(kLanes, count - i)) : F32{};
}

STRIDER_INLINE float SumOfSquares(const float* from, int64_t count) {
  constexpr int64_t kTurn = int64_t{4} * kLanes;
  F32 sums[4] = {};
  int64_t i = 0;
  for (; i + kTurn <= count; i += kTurn) {
    STRIDER_UNROLL
    for (int64_t v = 0; v < 4; ++v) {
      const F32 x = InRegister(Load(from + i + v * kLanes));
      sums[v] = MulAdd(x, x, sums[v]);
    }
  }
  for (; i < count; i += kLanes) {
    const F32 x = ReadPadded(from, i, count);
    sums[0] = MulAdd(x, x, sums[0]);
  }
  return SumOfLanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

// `Format` has:
//   Write(args, row, index, a, b)   stores two vectors of integers, or as many
//                                   of them as are below args.padded_count
template <typename Format>
class BlockScaler {
 public:
  static void Convert(const internal::ConvertArgs& given) {
    const internal::ConvertArgs args = given;
    const auto row = [&](int64_t r) {
      return reinterpret_cast<const float*>(args.from + r * args.from_step);
    };
    // A norm is a long chain, so each is started a row early.
    float next = SumOfSquares(row(0), args.count);
    for (int64_t r = 0; r < args.rows; ++r) {
      const float squares = next;
      if (r + 1 < args.rows) next = SumOfSquares(row(r + 1), args.count);
      std::byte* to = args.to + r * args.to_step;
      const float scale = squares >= 0x1p-80F && squares <= 0x1p120F
                              ? Scale(args, row(r), squares, to)
                              : ScaleExtreme(args, row(r), squares, to);
      Store(to + args.padded_count * sizeof(int16_t), scale);
    }
  }

 private:
  static constexpr int64_t kPair = int64_t{2} * kLanes;

  // Returns what an integer stands for.
  static STRIDER_INLINE float Scale(const internal::ConvertArgs& args,
                                    const float* from, float squares,
                                    std::byte* to) {
    const float scale = __builtin_sqrtf(squares) * (1 / internal::kInputNorm);
    const F32 factor = Splat(1 / scale);
    int64_t i = 0;
    for (; i + kPair <= args.count; i += kPair) {
      Format::Write(args, to, i, RoundToInt(Load(from + i) * factor),
                    RoundToInt(Load(from + i + kLanes) * factor));
    }
    for (; i < args.padded_count; i += kPair) {
      Format::Write(
          args, to, i, RoundToInt(ReadPadded(from, i, args.count) * factor),
          RoundToInt(ReadPadded(from, i + kLanes, args.count) * factor));
    }
    return scale;
  }

  // For a row whose squares vanish or overflow, or that is not finite. A lone
  // infinity keeps its place and its sign, and becomes the scale. Several would
  // mostly sum to NaN, and here always do.
  [[gnu::noinline]] static float ScaleExtreme(const internal::ConvertArgs& args,
                                              const float* from, float squares,
                                              std::byte* to) {
    constexpr float kInfinite = __builtin_inff();
    const float factor = squares < 1 ? 0x1p90F : 0x1p-70F;
    float moved[internal::kMaxBlockDepth];
    for (int64_t i = 0; i < args.count; ++i) moved[i] = from[i] * factor;
    squares = SumOfSquares(moved, args.count);
    if (squares > 0 && squares < kInfinite)
      return Scale(args, moved, squares, to) / factor;
    for (int64_t i = 0; i < args.count; ++i) {
      moved[i] = moved[i] == kInfinite    ? 1.0F
                 : moved[i] == -kInfinite ? -1.0F
                                          : 0.0F;
    }
    const float infinities = SumOfSquares(moved, args.count);
    Scale(args, moved, infinities + 1, to);
    return infinities > 1 ? __builtin_nanf("") : squares;
  }
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_BLOCK_SCALER_H_
