// The microkernel of scaled blocks (see GemmKernels::scaled): the int16
// register tile, whose exact sums join a total in floats after each block.

#ifndef STRIDER_OPS_CPU_GEMM_SCALED_TILE_H_
#define STRIDER_OPS_CPU_GEMM_SCALED_TILE_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm/float_epilogue.h"
#include "strider/ops/cpu/gemm/microkernel.h"
#include "strider/ops/cpu/gemm/pair_math.h"

namespace strider::STRIDER_ISA_NAMESPACE {

template <int kVectors>
struct ScaledTile {
  using Plain = Microkernel<PairMath, FloatEpilogue, kVectors>;
  using Epilogue = FloatEpilogue<kVectors>;
  static constexpr int kMaxRows = Plain::kMaxRows;

  template <int kRows>
  static STRIDER_INLINE void Run(const KernelArgs& args,
                                 const Epilogue& epilogue,
                                 const int64_t* offsets,
                                 const Destination& to) {
    static constexpr F32 kZeros[kMaxTileRows * internal::kMaxPanelVectors] = {};
    Prefetch<kRows, kVectors * kVectorBytes>(to);
    const std::byte* rows[kRows];
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) rows[r] = Opaque(args.input + offsets[r]);
    PanelReader<1, Plain::kPrefetchBytes> weights = {args.weights};
    const std::byte* ahead = args.ahead.start + (offsets - args.row_offsets) *
                                                    args.ahead.bytes_per_row;
    const int64_t ahead_step = 2 * args.ahead.bytes_per_k_step;
    // There are no registers for these, and gcc is not to look for any.
    F32 totals[kRows][kVectors];
    const F32* before = kZeros;
    for (const int32_t* k = args.k_offsets; k != args.k_offsets + args.k_steps;
         ++k) {
      RegisterTile<PairMath, kRows, kVectors> tile;
      for (const int32_t* const end = k + args.block_steps; k != end;
           k += 2, ahead += ahead_step) {
        __builtin_prefetch(ahead, /*rw=*/0, /*locality=*/2);
        tile.TwoSteps(rows, k, weights);
      }
      F32 scales[kVectors];
      weights.Read(scales);
      F32* total = Opaque(&totals[0][0]);
      STRIDER_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const F32 scale = Splat(LoadAs<float>(rows[r] + *k));
        STRIDER_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          total[r * kVectors + v] = MulAdd(ToFloat(tile.sums[r][v]) * scales[v],
                                           scale, before[r * kVectors + v]);
        }
      }
      before = total;
    }
    StoreTile(epilogue, totals, args.channels, to);
  }
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_SCALED_TILE_H_
