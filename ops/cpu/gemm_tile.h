// The register tile of pointwise, first-layer and general convolution; see
// GemmKernels in kernel.h. A sum stays in its register from the first product
// to the epilogue, so its order is the same however the work is divided.
//
// `Math` has:
//   Word, Vector       a 32-bit operand, and kLanes of them or of their sums
//   kSpareRegisters    the temporaries that Accumulate() needs
//   static Vector Accumulate(sum, x, w)

#ifndef STRIDER_OPS_CPU_GEMM_TILE_H_
#define STRIDER_OPS_CPU_GEMM_TILE_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/kernel.h"
#include "strider/ops/cpu/tile_loop.h"
#include "strider/ops/cpu/tile_store.h"

namespace strider::STRIDER_ISA_NAMESPACE {

template <typename Math, template <int> typename EpilogueOf, int kVectors>
struct GemmTile {
  using Epilogue = EpilogueOf<kVectors>;
  using Vector = typename Math::Vector;

  // Beside the sums live a vector of weights for each column and one input.
  static constexpr int kMaxRows =
      RowsThatFit(kRegisters - kVectors - 1 - Math::kSpareRegisters, kVectors);
  static constexpr int kStepBytes = kVectors * sizeof(Vector);

  // Weights stream from the second-level cache or beyond.
  static constexpr int kPrefetchBytes = 512;

  template <int kRows>
  static STRIDER_INLINE void Step(const std::byte* const (&windows)[kRows],
                                  int64_t at, const std::byte*& weights,
                                  Vector (&sums)[kRows][kVectors]) {
    Vector w[kVectors];
    STRIDER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      w[v] = LoadAs<Vector>(weights + v * sizeof(Vector));
    }

    STRIDER_UNROLL
    for (int line = 0; line < kStepBytes; line += 64) {
      __builtin_prefetch(weights + kPrefetchBytes + line);
    }
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Vector x = Splat(LoadAs<typename Math::Word>(windows[r] + at));
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = Math::Accumulate(sums[r][v], x, w[v]);
      }
    }
    weights += kStepBytes;
  }

  template <int kRows>
  static STRIDER_INLINE void Run(const KernelArgs& args,
                                 const Epilogue& epilogue,
                                 const int64_t* offsets,
                                 const Destination& to) {
    Prefetch<kRows, kVectors * kLanes * Epilogue::kElementBytes>(to);
    const std::byte* windows[kRows];
    Vector sums[kRows][kVectors];
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      windows[r] = args.input + offsets[r];
      // Or gcc adds `input` to each word's offset instead, in the loop.
      asm("" : "+r"(windows[r]));
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[r][v] = Vector{};
    }
    const std::byte* weights = args.weights;
    const int32_t* word = args.word_offsets;
    const int32_t* const end = word + args.words;
    const std::byte* ahead =
        args.ahead.start +
        (offsets - args.window_offsets) * args.ahead.pixel_step;
    const int64_t ahead_step = 2 * args.ahead.word_step;
    // Two words a turn: a core that is shared, or only four wide, runs short of
    // issue slots before it runs short of multipliers.
    if (args.words % 2 != 0) Step(windows, *word++, weights, sums);
    for (; word != end; word += 2, ahead += ahead_step) {
      Step(windows, word[0], weights, sums);
      __builtin_prefetch(ahead, /*rw=*/0, /*locality=*/2);
      Step(windows, word[1], weights, sums);
    }
    StoreTile(epilogue, sums, args.channels, to);
  }
};

// With 16 registers 6x2 loads least for its 12 sums, and 4x3 takes an odd
// vector; with 32 it is 6x4.
template <typename Math, template <int> typename Epilogue>
constexpr internal::GemmKernels MakeGemmKernels() {
  internal::GemmKernels kernels = {
      .lanes = kLanes,
      .best_vectors = 2,
      .max_vectors = 3,
      .by_vectors = {TileLoop<GemmTile<Math, Epilogue, 1>>,
                     TileLoop<GemmTile<Math, Epilogue, 2>>,
                     TileLoop<GemmTile<Math, Epilogue, 3>>}};
  if constexpr (kRegisters >= 32) {
    kernels.best_vectors = kernels.max_vectors = 4;
    kernels.by_vectors[3] = TileLoop<GemmTile<Math, Epilogue, 4>>;
  }
  return kernels;
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_TILE_H_
