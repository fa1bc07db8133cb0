// The register tile of groups with 2, 4 or 8 inputs and outputs; see
// LanewiseKernels in kernels.h.
//
// A group's weights form a small square matrix. Each of its diagonals is
// multiplied with the input just as it lies in memory, into sums of its own;
// only at the end are those moved to their output lanes and added. So every
// lane works, and the loop shuffles nothing.

#ifndef STRIDER_OPS_CPU_DIRECT_DIAGONAL_TILE_H_
#define STRIDER_OPS_CPU_DIRECT_DIAGONAL_TILE_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/direct/kernels.h"
#include "strider/ops/cpu/gemm/float_epilogue.h"
#include "strider/ops/cpu/gemm/tile_loop.h"
#include "strider/ops/cpu/gemm/tile_store.h"

namespace strider::STRIDER_ISA_NAMESPACE {

template <int kGroup>
struct DiagonalTile {
  using Epilogue = FloatEpilogue<1>;

  static constexpr int kDiagonals = kGroup < 4 ? kGroup : 4;
  // Beside the sums live one vector of weights and each pixel's input.
  static constexpr int kMaxRows = RowsThatFit(kRegisters - 1, kDiagonals + 1);

  // Adds the products of up to four diagonals to `sums`.
  template <int kRows>
  static STRIDER_INLINE void Accumulate(const KernelArgs& args,
                                        const int64_t* offsets,
                                        const std::byte*& weights,
                                        F32 (&sums)[kRows][1]) {
    const std::byte* windows[kRows];
    F32 diagonals[kDiagonals][kRows];
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      windows[r] = args.input + offsets[r];
      STRIDER_UNROLL
      for (int d = 0; d < kDiagonals; ++d)
        diagonals[d][r] = d == 0 ? sums[r][0] : F32{};
    }
    const int32_t* tap = args.k_offsets;
    const int32_t* const end = tap + args.k_steps;
    do {
      F32 x[kRows];
      STRIDER_UNROLL
      for (int r = 0; r < kRows; ++r)
        x[r] = InRegister(LoadAs<F32>(windows[r] + *tap));
      STRIDER_UNROLL
      for (int d = 0; d < kDiagonals; ++d, weights += sizeof(F32)) {
        const F32 w = InRegister(LoadAs<F32>(weights));
        STRIDER_UNROLL
        for (int r = 0; r < kRows; ++r)
          diagonals[d][r] = MulAdd(x[r], w, diagonals[d][r]);
      }
    } while (++tap != end);

    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      F32& sum = sums[r][0] = diagonals[0][r];
      sum += SwapLanes<1>(diagonals[1][r]);
      if constexpr (kDiagonals == 4)
        sum += SwapLanes<2>(diagonals[2][r] + SwapLanes<1>(diagonals[3][r]));
    }
  }

  template <int kRows>
  static STRIDER_INLINE void Run(const KernelArgs& args,
                                 const Epilogue& epilogue,
                                 const int64_t* offsets,
                                 const Destination& to) {
    Prefetch<kRows, kLanes * Epilogue::kElementBytes>(to);
    const std::byte* ahead = args.ahead.start + (offsets - args.row_offsets) *
                                                    args.ahead.bytes_per_row;
    for (int64_t at = 0; at < kRows * args.ahead.bytes_per_row; at += 64)
      __builtin_prefetch(ahead + at, /*rw=*/0, /*locality=*/2);
    const std::byte* weights = args.weights;
    F32 sums[kRows][1];
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) sums[r][0] = F32{};
    if constexpr (kGroup == 8) {
      Accumulate(args, offsets, weights, sums);
      STRIDER_UNROLL
      for (int r = 0; r < kRows; ++r) sums[r][0] = SwapLanes<4>(sums[r][0]);
    }
    Accumulate(args, offsets, weights, sums);
    StoreTile(epilogue, sums, args.channels, to);
  }
};

template <int kGroup>
constexpr internal::Kernel DiagonalKernel() {
  if constexpr (kGroup <= kLanes) {
    return TileLoop<DiagonalTile<kGroup>>;
  } else {
    return nullptr;
  }
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_DIRECT_DIAGONAL_TILE_H_
