// The microkernel of direct convolution, MatMul and Linear, in any arithmetic;
// see KernelArgs. One call takes a sum from its first product to the
// epilogue, so its order is the same however the work is divided.

#ifndef STRIDER_OPS_CPU_GEMM_MICROKERNEL_H_
#define STRIDER_OPS_CPU_GEMM_MICROKERNEL_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm/long_sums.h"
#include "strider/ops/cpu/gemm/register_tile.h"
#include "strider/ops/cpu/gemm/tile_loop.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// The kVectors lie in kPanels panels.
template <typename Math, template <int> typename EpilogueOf, int kVectors,
          int kPanels = 1>
struct Microkernel {
  using Epilogue = EpilogueOf<kVectors>;

  // Beside the sums live each k-step's vectors of weights, and one input.
  static constexpr int kMaxRows =
      RowsThatFit(kRegisters - (Math::kDoubled ? 2 : 1) * kVectors - 1 -
                      Math::kSpareRegisters,
                  kVectors);

  // Weights stream from the second-level cache or beyond.
  static constexpr int kPrefetchBytes = 512;

  template <int kRows>
  static STRIDER_INLINE void Run(const KernelArgs& args,
                                 const Epilogue& epilogue,
                                 const int64_t* offsets,
                                 const Destination& to) {
    Prefetch<kRows, kVectors * kLanes * Epilogue::kElementBytes>(to);
    const std::byte* rows[kRows];
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) rows[r] = Opaque(args.input + offsets[r]);
    RegisterTile<Math, kRows, kVectors> tile;
    PanelReader<kPanels, kPrefetchBytes> weights = {args.weights,
                                                    args.strip_step};
    const int32_t* first = args.k_offsets;
    const std::byte* ahead = args.ahead.start + (offsets - args.row_offsets) *
                                                    args.ahead.bytes_per_row;
    const int64_t ahead_step = 2 * args.ahead.bytes_per_k_step;
    // Two steps a turn: a core that is shared, or only four wide, runs short of
    // issue slots before it runs short of multipliers.
    if (args.k_steps % 2 != 0) tile.Step(rows, *first++, weights);
    SumInParts(tile.sums, first, args.k_offsets + args.k_steps,
               [&](const int32_t* k, const int32_t* end) STRIDER_INLINE_LAMBDA {
                 for (; k != end; k += 2, ahead += ahead_step) {
                   __builtin_prefetch(ahead, /*rw=*/0, /*locality=*/2);
                   tile.TwoSteps(rows, k, weights);
                 }
               });
    if constexpr (Math::kTakesExtraSteps) {
      for (int64_t i = 0; i < args.extra_step_count; ++i)
        tile.Step(rows, args.k_offsets[args.extra_steps[i]], weights);
    }
    StoreTile(epilogue, tile.sums, args.channels, to);
  }
};

// With 16 registers 6x2 loads least for its 12 sums, and 4x3 takes an odd
// vector; with 32 it is 6x4.
template <typename Math, template <int> typename Tile>
constexpr internal::GemmKernels MakeRegisterKernels(
    internal::Converter convert) {
  internal::GemmKernels kernels = {
      .family = internal::GemmKernels::Family::kRegisters,
      .isa = kIsa,
      .suffix = Math::kSuffix,
      .lanes = kLanes,
      .best_vectors = 2,
      .max_vectors = 2,
      .cycles_per_k_step = Math::kCyclesPerKStep,
      .by_vectors = {TileLoop<Tile<1>>, TileLoop<Tile<2>>},
      .element_bytes = Math::kElementBytes,
      .convert = convert};
  if constexpr (kRegisters >= 32 || !Math::kDoubled) {
    kernels.max_vectors = 3;
    kernels.by_vectors[2] = TileLoop<Tile<3>>;
  }
  if constexpr (kRegisters >= 32) {
    kernels.best_vectors = kernels.max_vectors = 4;
    kernels.by_vectors[3] = TileLoop<Tile<4>>;
  }
  return kernels;
}

template <typename Math, template <int> typename Epilogue>
struct Microkernels {
  template <int kVectors>
  using Tile = Microkernel<Math, Epilogue, kVectors>;
};

template <typename Math, template <int> typename Epilogue>
constexpr internal::GemmKernels MakeGemmKernels(internal::Converter convert) {
  return MakeRegisterKernels<Math, Microkernels<Math, Epilogue>::template Tile>(
      convert);
}

// Few rows leave registers for more panels, whose streams keep memory busy. The
// tiles of one panel are those that convolution has compiled already.
template <typename Math, template <int> typename Epilogue, int kRowLimit,
          int kPanels>
constexpr internal::MatMulKernel MakeMatMulKernel() {
  constexpr int kVectors = kPanels * internal::kMatMulPanelWidth / kLanes;
  if constexpr (kPanels > 1 && (kVectors < 4 || kVectors > kRegisters / 2)) {
    return {};
  } else {
    using Tile = Microkernel<Math, Epilogue, kVectors, kPanels>;
    constexpr int kRows =
        Tile::kMaxRows < kRowLimit ? Tile::kMaxRows : kRowLimit;
    return {TileLoop<Tile, kRows>, kPanels,
            kPanels == 1 || kRows >= 6 ? INT64_MAX : kRows};
  }
}

template <typename Math, template <int> typename Epilogue,
          int kRowLimit = kMaxTileRows>
constexpr internal::MatMulKernels MakeMatMulKernels() {
  return {{MakeMatMulKernel<Math, Epilogue, kRowLimit, 4>(),
           MakeMatMulKernel<Math, Epilogue, kRowLimit, 2>(),
           MakeMatMulKernel<Math, Epilogue, kRowLimit, 1>()}};
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_MICROKERNEL_H_
