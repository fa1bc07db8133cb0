// The microkernel of Winograd's inner-product identity,
//
//   x0 w0 + x1 w1 = (x0 + w1)(x1 + w0) - x0 x1 - w0 w1,
//
// for processors whose adders are idle in a matrix product. A turn takes three
// depths, two by the identity and one plainly, which is two multiply-adds and
// two additions. It adds inputs to weights, so both come in scaled blocks (see
// GemmKernels::scaled) of a norm near 1. A block's trailer is its scale, a
// power of two, and the sum of its x0 x1 or w0 w1. That is NaN if the block
// does not suit the identity. In every other turn x1 and w1 are both negated,
// so that those terms do not pile up under inputs of one sign.

#ifndef STRIDER_OPS_CPU_GEMM_INNER_PRODUCT_TILE_H_
#define STRIDER_OPS_CPU_GEMM_INNER_PRODUCT_TILE_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm/block_scaler.h"
#include "strider/ops/cpu/gemm/float_epilogue.h"
#include "strider/ops/cpu/gemm/float_math.h"
#include "strider/ops/cpu/gemm/register_tile.h"
#include "strider/ops/cpu/gemm/tile_loop.h"

namespace strider::STRIDER_ISA_NAMESPACE {

template <int kVectors>
class InnerProductTile {
 public:
  using Epilogue = FloatEpilogue<kVectors>;

  // Beside the sums live a turn's weights, its three inputs and two factors.
  static constexpr int kMaxRows =
      Min(6, RowsThatFit(kRegisters - 3 * kVectors - 5, kVectors));

  template <int kRows>
  static STRIDER_INLINE void Run(const KernelArgs& args,
                                 const Epilogue& epilogue,
                                 const int64_t* offsets,
                                 const Destination& to) {
    Prefetch<kRows, kVectors * kVectorBytes>(to);
    const std::byte* rows[kRows];
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) rows[r] = Opaque(args.input + offsets[r]);
    PanelReader<1, kPrefetchBytes> weights = {args.weights};
    F64 totals[kRows][kVectors] = {};
    for (int64_t k = 0; k < args.k_steps; k += args.block_steps + 2) {
      const std::byte* const block = weights.next;
      const int64_t first = args.k_offsets[k];
      RegisterTile<FloatMath, kRows, kVectors> tile;
      for (int64_t at = first; at != first + args.block_steps * kBytes;
           at += 3 * kBytes)
        Turn(rows, at, weights, tile.sums);
      // Taking the address of the sums would keep them out of registers.
      F32 sums[kRows][kVectors];
      STRIDER_UNROLL
      for (int i = 0; i < kRows * kVectors; ++i)
        sums[i / kVectors][i % kVectors] =
            tile.sums[i / kVectors][i % kVectors];
      for (int r = 0; r < kRows; ++r)
        AddBlock(args.input + offsets[r] + first, block, args.block_steps,
                 sums[r], totals[r]);
      weights.next += kVectorBytes * kVectors * 2;
    }
    F32 results[kRows][kVectors];
    for (int i = 0; i < kRows * kVectors; ++i)
      results[i / kVectors][i % kVectors] =
          __builtin_convertvector(totals[i / kVectors][i % kVectors], F32);
    StoreTile(epilogue, results, args.channels, to);
  }

 private:
  // So that neither many blocks nor their scales cost accuracy.
  using F64 = double __attribute__((vector_size(2 * sizeof(F32))));

  static constexpr int kPrefetchBytes = 512;
  static constexpr int64_t kBytes = sizeof(float);
  // Sums may be this many times smaller than those whose rounding they bear.
  static constexpr float kMostCancellation = 8;

  // On a Zen 4, gcc's vbroadcastss would take an adder's slot.
  static STRIDER_INLINE F32 Broadcast(const std::byte* input) {
#if defined(STRIDER_SIMD_AVX2) || defined(STRIDER_HAS_AVX512_INTRINSICS)
    F32 x;
    asm("vpbroadcastd %1, %0"
        : "=v"(x)
        : "m"(*reinterpret_cast<const float*>(input)));
    return x;
#else
    return Splat(LoadAs<float>(input));
#endif
  }

  template <int kRows, typename Reader>
  static STRIDER_INLINE void Turn(const std::byte* const (&rows)[kRows],
                                  int64_t at, Reader& weights,
                                  F32 (&sums)[kRows][kVectors]) {
    F32 w[3][kVectors];
    STRIDER_UNROLL
    for (auto& step : w) weights.Read(step);
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const F32 x0 = Broadcast(rows[r] + at);
      const F32 x1 = Broadcast(rows[r] + at + kBytes);
      const F32 x2 = Broadcast(rows[r] + at + 2 * kBytes);
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = FloatMath::Accumulate(
            FloatMath::Accumulate(sums[r][v], x0 + w[1][v], x1 + w[0][v]), x2,
            w[2][v]);
      }
    }
  }

  // Adds one row's sums over a block to its totals, or plain ones if too little
  // is left of them without the extra terms.
  [[gnu::noinline]] static void AddBlock(const std::byte* row,
                                         const std::byte* block, int64_t steps,
                                         F32 (&sums)[kVectors],
                                         F64 (&totals)[kVectors]) {
    const auto scale = LoadAs<float>(row + steps * kBytes);
    const auto row_terms = LoadAs<float>(row + (steps + 1) * kBytes);
    PanelReader<> trailer = {block + steps * kVectors * kVectorBytes};
    F32 scales[kVectors];
    F32 terms[kVectors];
    trailer.Read(scales);
    trailer.Read(terms);
    // The squared sum of two unrelated vectors of norm 1.
    const float usual = 1.0F / static_cast<float>(steps);
    F32 margins = {};
    STRIDER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      terms[v] += row_terms;
      sums[v] -= terms[v];
      const F32 allowed = sums[v] * kMostCancellation;
      margins += scales[v] * scales[v] *
                 (allowed * allowed - terms[v] * terms[v] - usual);
    }
    // Padding has the scale 0, which cancels any sum but NaN.
    const float margin = SumOfLanes(margins);
    if (!(margin >= 0 || (scale == 0 && margin < 0))) {
      RegisterTile<FloatMath, 1, kVectors> plain;
      PanelReader<> weights = {block};
      const std::byte* const rows[] = {row};
      for (int64_t k = 0; k < steps; ++k) plain.Step(rows, k * kBytes, weights);
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[v] = plain.sums[0][v];
    }
    STRIDER_UNROLL
    for (int v = 0; v < kVectors; ++v)
      totals[v] += __builtin_convertvector(sums[v], F64) *
                   __builtin_convertvector(scales[v], F64) * double{scale};
  }
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_INNER_PRODUCT_TILE_H_
