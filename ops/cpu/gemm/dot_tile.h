// The microkernel of products with too few columns to fill a vector. Its lanes
// run along the depth instead, and are added up at the end.

#ifndef STRIDER_OPS_CPU_GEMM_DOT_TILE_H_
#define STRIDER_OPS_CPU_GEMM_DOT_TILE_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm/long_sums.h"
#include "strider/ops/cpu/gemm/register_tile.h"
#include "strider/ops/cpu/gemm/tile_loop.h"

namespace strider::STRIDER_ISA_NAMESPACE {

template <typename Math, template <int> typename EpilogueOf, int kColumns>
struct DotTile {
  using Epilogue = EpilogueOf<1>;
  using Vector = typename Math::Vector;

  // More would spread the inputs over more streams, and gain little.
  static constexpr int kMaxRows = Min(
      4,
      RowsThatFit(kRegisters - kColumns - 1 - Math::kSpareRegisters, kColumns));

  template <int kRows>
  static STRIDER_INLINE void Run(const KernelArgs& args,
                                 const Epilogue& epilogue,
                                 const int64_t* offsets,
                                 const Destination& to) {
    const std::byte* rows[kRows];
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) rows[r] = Opaque(args.input + offsets[r]);
    RegisterTile<Math, kRows, kColumns> tile;
    PanelReader<kColumns> weights = {args.weights, args.strip_step};
    SumInParts(tile.sums, args.k_offsets, args.k_offsets + args.k_steps,
               [&](const int32_t* k, const int32_t* end) STRIDER_INLINE_LAMBDA {
                 for (; k != end; ++k) {
                   Vector w[kColumns];
                   weights.Read(w);
                   STRIDER_UNROLL
                   for (int r = 0; r < kRows; ++r) {
                     const auto x = InRegister(LoadAs<Vector>(rows[r] + *k));
                     STRIDER_UNROLL
                     for (int c = 0; c < kColumns; ++c)
                       tile.sums[r][c] =
                           Math::Accumulate(tile.sums[r][c], x, w[c]);
                   }
                 }
               });
    Vector totals[kRows][1];
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) totals[r][0] = AddUp(tile.sums[r]);
    StoreRows(epilogue, totals, kRows, to, kColumns);
  }

 private:
  template <int kMask>
  static STRIDER_INLINE Vector Swapped(Vector v) {
    return reinterpret_cast<Vector>(SwapLanes<kMask>(reinterpret_cast<F32>(v)));
  }

  // Adds each lane to that kMask away: of `a` where that bit of its number is
  // clear, and of `b` where it is set.
  template <int kMask>
  static STRIDER_INLINE Vector Merge(Vector a, Vector b) {
    const I32 clear = (LaneNumbers() & kMask) == 0;
    return (clear ? a : b) + Swapped<kMask>(clear ? b : a);
  }

  // Lane c of the result is the sum of the lanes of sums[c].
  static STRIDER_INLINE Vector AddUp(const Vector (&sums)[kColumns]) {
    Vector v = Merge<1>(sums[0], sums[Min(1, kColumns - 1)]);
    v = Merge<2>(v, kColumns > 2 ? Merge<1>(sums[Min(2, kColumns - 1)],
                                            sums[kColumns - 1])
                                 : v);
    if constexpr (kLanes > 4) v += Swapped<4>(v);
    if constexpr (kLanes > 8) v += Swapped<8>(v);
    return v;
  }
};

template <typename Math, template <int> typename Epilogue>
constexpr internal::GemmKernels MakeDotKernels(internal::Converter convert) {
  return {.family = internal::GemmKernels::Family::kDots,
          .isa = kIsa,
          .suffix = Math::kSuffix,
          .lanes = 1,
          .best_vectors = 4,
          .max_vectors = 4,
          .cycles_per_k_step = 1.4 * Math::kCyclesPerKStep,
          .by_vectors = {TileLoop<DotTile<Math, Epilogue, 1>>,
                         TileLoop<DotTile<Math, Epilogue, 2>>,
                         TileLoop<DotTile<Math, Epilogue, 3>>,
                         TileLoop<DotTile<Math, Epilogue, 4>>},
          .element_bytes = Math::kElementBytes,
          .step_bytes = kVectorBytes,
          .convert = convert};
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_DOT_TILE_H_
