// The register tile of pointwise, first-layer and general convolution; see
// GemmKernels in kernel.h. A sum stays in its register from the first product
// to the epilogue, so its order is the same however the work is divided.
//
// `Math` has:
//   Word, Vector       a 32-bit operand, and kLanes of them or of their sums
//   kSpareRegisters    the temporaries that Accumulate() needs
//   kCyclesPerWord     see GemmKernels
//   static Vector Accumulate(sum, x, w)
//   kTakesExtraWords   see KernelArgs
//   kDoubled           whether it has AccumulateTwo(sum, x0, w0, x1, w1) too

#ifndef STRIDER_OPS_CPU_GEMM_TILE_H_
#define STRIDER_OPS_CPU_GEMM_TILE_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/kernel.h"
#include "strider/ops/cpu/opaque.h"
#include "strider/ops/cpu/tile_loop.h"
#include "strider/ops/cpu/tile_store.h"

namespace strider::STRIDER_ISA_NAMESPACE {

template <typename Math, template <int> typename EpilogueOf, int kVectors>
struct GemmTile {
  using Epilogue = EpilogueOf<kVectors>;
  using Vector = typename Math::Vector;

  // Beside the sums live each word's vectors of weights, and one input.
  static constexpr int kMaxRows =
      RowsThatFit(kRegisters - (Math::kDoubled ? 2 : 1) * kVectors - 1 -
                      Math::kSpareRegisters,
                  kVectors);
  static constexpr int kStepBytes = kVectors * sizeof(Vector);

  // Weights stream from the second-level cache or beyond.
  static constexpr int kPrefetchBytes = 512;

  static STRIDER_INLINE void LoadWeights(const std::byte*& weights,
                                         Vector (&w)[kVectors]) {
    STRIDER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      w[v] = LoadAs<Vector>(weights + v * sizeof(Vector));
    }
    STRIDER_UNROLL
    for (int line = 0; line < kStepBytes; line += 64) {
      __builtin_prefetch(weights + kPrefetchBytes + line);
    }
    weights += kStepBytes;
  }

  static STRIDER_INLINE Vector Broadcast(const std::byte* word) {
    return Splat(LoadAs<typename Math::Word>(word));
  }

  template <int kRows>
  static STRIDER_INLINE void Step(const std::byte* const (&windows)[kRows],
                                  int64_t at, const std::byte*& weights,
                                  Vector (&sums)[kRows][kVectors]) {
    Vector w[kVectors];
    LoadWeights(weights, w);
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Vector x = Broadcast(windows[r] + at);
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = Math::Accumulate(sums[r][v], x, w[v]);
      }
    }
  }

  template <int kRows>
  static STRIDER_INLINE void TwoSteps(const std::byte* const (&windows)[kRows],
                                      const int32_t* at,
                                      const std::byte*& weights,
                                      Vector (&sums)[kRows][kVectors]) {
    if constexpr (Math::kDoubled) {
      Vector w[2][kVectors];
      LoadWeights(weights, w[0]);
      LoadWeights(weights, w[1]);
      STRIDER_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const Vector x0 = Broadcast(windows[r] + at[0]);
        const Vector x1 = Broadcast(windows[r] + at[1]);
        STRIDER_UNROLL
        for (int v = 0; v < kVectors; ++v)
          sums[r][v] =
              Math::AccumulateTwo(sums[r][v], x0, w[0][v], x1, w[1][v]);
      }
    } else {
      Step(windows, at[0], weights, sums);
      Step(windows, at[1], weights, sums);
    }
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
      windows[r] = Opaque(args.input + offsets[r]);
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
      __builtin_prefetch(ahead, /*rw=*/0, /*locality=*/2);
      TwoSteps(windows, word, weights, sums);
    }
    if constexpr (Math::kTakesExtraWords) {
      for (int64_t i = 0; i < args.extra_word_count; ++i)
        Step(windows, args.word_offsets[args.extra_words[i]], weights, sums);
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
      .max_vectors = 2,
      .cycles_per_word = Math::kCyclesPerWord,
      .by_vectors = {TileLoop<GemmTile<Math, Epilogue, 1>>,
                     TileLoop<GemmTile<Math, Epilogue, 2>>}};
  if constexpr (kRegisters >= 32 || !Math::kDoubled) {
    kernels.max_vectors = 3;
    kernels.by_vectors[2] = TileLoop<GemmTile<Math, Epilogue, 3>>;
  }
  if constexpr (kRegisters >= 32) {
    kernels.best_vectors = kernels.max_vectors = 4;
    kernels.by_vectors[3] = TileLoop<GemmTile<Math, Epilogue, 4>>;
  }
  return kernels;
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_TILE_H_
