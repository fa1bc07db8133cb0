// The register tile of depthwise and small-group convolution; see
// LanewiseKernels in kernel.h.
//
// A group's weights form a small square matrix. Each of its diagonals is
// multiplied with the input just as it lies in memory, into sums of its own;
// only at the end are those moved to their output lanes and added. So every
// lane works, and the loop shuffles nothing but the halves of a group of 8.

#ifndef STRIDER_OPS_CPU_LANEWISE_TILE_H_
#define STRIDER_OPS_CPU_LANEWISE_TILE_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/kernel.h"
#include "strider/ops/cpu/tile_loop.h"
#include "strider/ops/cpu/tile_store.h"

namespace strider::STRIDER_ISA_NAMESPACE {

template <int kGroup, template <int> typename EpilogueOf, int kVectors>
struct LanewiseTile {
  using Epilogue = EpilogueOf<kVectors>;

  static constexpr int kDiagonals = kGroup < 4 ? kGroup : 4;
  // An input that only one diagonal uses needs no register of its own.
  static constexpr int kMaxRows =
      kGroup == 1 ? RowsThatFit(kRegisters - 3, kVectors)
                  : RowsThatFit(kRegisters - 1, kVectors* kDiagonals + 1);

  template <int kRows>
  static STRIDER_INLINE void Tap(const std::byte* const (&windows)[kRows],
                                 int64_t at, const std::byte* weights,
                                 F32 (&sums)[kDiagonals][kRows][kVectors]) {
    STRIDER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      F32 x[kRows];
      STRIDER_UNROLL
      for (int d = 0; d < kGroup; ++d) {
        const F32 w =
            InRegister(LoadAs<F32>(weights + (d * kVectors + v) * sizeof(F32)));
        STRIDER_UNROLL
        for (int r = 0; r < kRows; ++r) {
          if (d == 0) x[r] = LoadAs<F32>(windows[r] + at + v * sizeof(F32));
          if (d == 0 && kGroup > 1) x[r] = InRegister(x[r]);
          if (d == 4) x[r] = SwapLanes<kGroup / 2>(x[r]);
          F32& sum = sums[d % kDiagonals][r][v];
          sum = MulAdd(x[r], w, sum);
        }
      }
    }
  }

  template <int kRows>
  static STRIDER_INLINE void Run(const KernelArgs& args,
                                 const Epilogue& epilogue, int64_t pixel) {
    PrefetchTile<Epilogue, kRows, kVectors>(args, pixel);
    const std::byte* windows[kRows];
    F32 sums[kDiagonals][kRows][kVectors];
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      windows[r] = args.input + args.window_offsets[pixel + r];
      STRIDER_UNROLL
      for (int i = 0; i < kDiagonals * kVectors; ++i) {
        sums[i / kVectors][r][i % kVectors] = F32{};
      }
    }
    const internal::Window& window = args.window;
    const std::byte* weights = args.weights;
    int64_t row = 0;
    do {
      int64_t at = row * window.row_step;
      const int64_t end = at + window.columns * window.column_step;
      do {
        Tap(windows, at, weights, sums);
        weights += sizeof(F32) * kGroup * kVectors;
        at += window.column_step;
      } while (at != end);
    } while (++row != window.rows);

    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        if constexpr (kDiagonals >= 2)
          sums[0][r][v] += SwapLanes<1>(sums[1][r][v]);
        if constexpr (kDiagonals == 4) {
          sums[0][r][v] +=
              SwapLanes<2>(sums[2][r][v]) + SwapLanes<3>(sums[3][r][v]);
        }
      }
    }
    StoreTile(args, epilogue, pixel, sums[0]);
  }
};

template <int kGroup, template <int> typename Epilogue>
constexpr internal::KernelFamily MakeLanewiseFamily() {
  if constexpr (kGroup > kLanes) {
    return {.lanes = kLanes};
  } else if constexpr (kGroup == 1) {
    return {kLanes,
            2,
            2,
            {TileLoop<LanewiseTile<1, Epilogue, 1>>,
             TileLoop<LanewiseTile<1, Epilogue, 2>>}};
  } else {
    return {kLanes, 1, 1, {TileLoop<LanewiseTile<kGroup, Epilogue, 1>>}};
  }
}

template <template <int> typename Epilogue>
constexpr internal::LanewiseKernels MakeLanewiseKernels() {
  return {{MakeLanewiseFamily<1, Epilogue>(), MakeLanewiseFamily<2, Epilogue>(),
           MakeLanewiseFamily<4, Epilogue>(),
           MakeLanewiseFamily<8, Epilogue>()}};
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_LANEWISE_TILE_H_
