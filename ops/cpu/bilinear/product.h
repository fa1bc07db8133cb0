// The matrix products between a scheme's transforms; see ProductArgs in
// kernels.h. They are many and often short, so unlike gemm_tile.h this has no
// offsets to look up and no epilogue.

#ifndef STRIDER_OPS_CPU_BILINEAR_PRODUCT_H_
#define STRIDER_OPS_CPU_BILINEAR_PRODUCT_H_

#include <type_traits>
#include <utility>

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/bilinear/fetcher.h"
#include "strider/ops/cpu/bilinear/kernels.h"
#include "strider/ops/cpu/opaque.h"

namespace strider::STRIDER_ISA_NAMESPACE {

using internal::kTileCells;
using internal::ProductArgs;

inline constexpr int64_t kVectorBytes = sizeof(F32);

// `Math` is as in gemm_tile.h.
template <typename Math>
class PointProduct {
 public:
  // Each needs a register for its weights and one for each cell's sums.
  static constexpr int kPanelVectors =
      (kRegisters - 1 - Math::kSpareRegisters) / (kTileCells + 1);

  static void Multiply(const ProductArgs& args) {
    // Cells are dealt to tiles as evenly as can be: a very short tile is slow.
    const int64_t tiles = (args.cells + kTileCells - 1) / kTileCells;
    const int64_t panels =
        (args.product_vectors + kPanelVectors - 1) / kPanelVectors;
    Work work = {args,
                 {args, args.points * panels * tiles},
                 args.input_vectors * kLanes * kVectorBytes,
                 tiles,
                 args.cells / tiles,
                 args.cells % tiles};
    args.input_vectors* kLanes <= kShallowWords ? ByTile(work) : ByPoint(work);
  }

 private:
  using Vector = typename Math::Vector;
  using Word = typename Math::Word;
  using EveryTile = std::make_integer_sequence<int, kPanelVectors * kTileCells>;

  static constexpr bool kRounds = std::is_same_v<Vector, F32>;
  // For every two words: as many as one word has cache lines of weights, so
  // that two tiles are enough to fetch the next panel.
  static constexpr int kPrefetches = (kPanelVectors * kVectorBytes + 63) / 64;
  static constexpr int kShallowWords = 32;

  struct Work {
    int64_t VectorsFrom(int64_t vector) const {
      return Min(kPanelVectors, args.product_vectors - vector);
    }
    // From one prefetch to the next, for the tiles to cover a panel.
    int64_t AheadStep(int64_t vectors) const {
      return Min(64, (2 * vectors * kVectorBytes - 1) /
                             (Min(kPrefetches, vectors) * tiles) +
                         1);
    }
    const std::byte* Panel(int64_t vector) const {
      return args.weights +
             vector * args.weight_point_count * vector_weight_bytes;
    }
    const std::byte* Weights(int64_t vector, int point) const {
      return Panel(vector) + args.weight_points[point] * VectorsFrom(vector) *
                                 vector_weight_bytes;
    }

    const ProductArgs& args;
    Fetcher fetcher;
    int64_t vector_weight_bytes;  // At one point.
    int64_t tiles;
    int64_t short_cells;
    int64_t long_tiles;  // They come first, and have one cell more.
  };

  // Tiles of one size, either for successive cells or for successive points.
  struct Series {
    int64_t count;
    const std::byte* inputs;
    int64_t input_step;
    std::byte* products;
    int64_t product_step;
    const std::byte* panel;
    const uint8_t* weight_point;
    int64_t weight_point_step;
    const std::byte* ahead;  // Weights to fetch.
    int64_t ahead_step;
  };

  // A point's weights stay in cache while all the cells pass by, and the cells
  // share the fetching of the next weights.
  static void ByPoint(Work& work) {
    const ProductArgs& args = work.args;
    const int64_t ahead_step = work.AheadStep(kPanelVectors);
    for (int point = 0; point < args.points; ++point) {
      for (int64_t v = 0; v < args.product_vectors; v += kPanelVectors) {
        Series series = {.inputs = args.inputs + point * args.input_steps.point,
                         .products = args.products +
                                     point * args.product_steps.point +
                                     v * kVectorBytes,
                         .panel = work.Panel(v),
                         .weight_point = args.weight_points + point,
                         .ahead = v + kPanelVectors < args.product_vectors
                                      ? work.Weights(v + kPanelVectors, point)
                                  : point + 1 < args.points
                                      ? work.Weights(0, point + 1)
                                      : work.Panel(args.product_vectors),
                         .ahead_step = ahead_step};
        const auto run = [&](int64_t tiles, int64_t cells) {
          series.count = tiles;
          series.input_step = cells * args.input_steps.cell;
          series.product_step = cells * args.product_steps.cell;
          RunAny(work.VectorsFrom(v), cells, work, series, EveryTile());
        };
        if (work.long_tiles != 0) run(work.long_tiles, work.short_cells + 1);
        run(work.tiles - work.long_tiles, work.short_cells);
      }
    }
  }

  // For products so short that a call would cost as much, and whose weights all
  // stay in cache.
  static void ByTile(Work& work) {
    const ProductArgs& args = work.args;
    for (int64_t v = 0; v < args.product_vectors; v += kPanelVectors) {
      const std::byte* ahead = work.Panel(v + work.VectorsFrom(v));
      const int64_t ahead_step = work.AheadStep(work.VectorsFrom(v));
      for (int64_t tile = 0, cell = 0; tile < work.tiles; ++tile) {
        const int64_t cells =
            work.short_cells + (tile < work.long_tiles ? 1 : 0);
        Series series = {.count = args.points,
                         .inputs = args.inputs + cell * args.input_steps.cell,
                         .input_step = args.input_steps.point,
                         .products = args.products +
                                     cell * args.product_steps.cell +
                                     v * kVectorBytes,
                         .product_step = args.product_steps.point,
                         .panel = work.Panel(v),
                         .weight_point = args.weight_points,
                         .weight_point_step = 1,
                         .ahead = ahead,
                         .ahead_step = ahead_step};
        RunAny(work.VectorsFrom(v), cells, work, series, EveryTile());
        ahead = series.ahead;
        cell += cells;
      }
    }
  }

  // Leaves the series' pointers just past it.
  template <int kVectors, int kCells>
  static void Run(Work& work, Series& series) {
    constexpr int kFetches = kVectors < kPrefetches ? kVectors : kPrefetches;
    const int64_t input_cell = work.args.input_steps.cell;
    const int64_t input_step = series.input_step;
    const int64_t product_cell = work.args.product_steps.cell;
    const int64_t point_bytes = kVectors * work.vector_weight_bytes;
    const int64_t summed_bytes =
        work.args.summed_vectors * kLanes * kVectors * kVectorBytes;
    const int64_t ahead_step = series.ahead_step;
    const std::byte* ahead = series.ahead;
    do {
      work.fetcher.Turn();
      const std::byte* inputs[kCells];
      STRIDER_UNROLL
      for (int c = 0; c < kCells; ++c)
        inputs[c] = Opaque(c == 0 ? series.inputs : inputs[c - 1] + input_cell);
      const std::byte* weights =
          series.panel + *series.weight_point * point_bytes;
      int64_t done = 0;
      do {
        const int64_t bytes = Min(summed_bytes, point_bytes - done);
        const std::byte* const end = weights + bytes;
        Vector sums[kVectors][kCells];
        STRIDER_UNROLL
        for (int i = 0; i < kVectors * kCells; ++i)
          sums[i / kCells][i % kCells] = Vector{};
        do {
          STRIDER_UNROLL
          for (int lane = 0; lane < kLanes; ++lane) {
            Step(inputs, lane * sizeof(Word), weights, sums);
            STRIDER_UNROLL
            for (int i = lane % 2; i < kFetches; i += 2) {
              __builtin_prefetch(ahead, /*rw=*/0, /*locality=*/2);
              ahead = Opaque(ahead + ahead_step);
            }
          }
          STRIDER_UNROLL
          for (int c = 0; c < kCells; ++c) {
            // Where a vector is a cache line, there is time to fetch the next
            // tile's.
            if (kVectorBytes == 64) __builtin_prefetch(inputs[c] + input_step);
            inputs[c] = Opaque(inputs[c] + kVectorBytes);
          }
        } while (weights != end);
        kRounds&& done != 0 ? Keep<kRounds>(sums, series.products, product_cell)
                            : Keep<false>(sums, series.products, product_cell);
        done += bytes;
      } while (kRounds && done != point_bytes);
      series.inputs += input_step;
      series.products += series.product_step;
      series.weight_point += series.weight_point_step;
    } while (--series.count != 0);
    series.ahead = ahead;
  }

  template <int kVectors, int kCells>
  static STRIDER_INLINE void Step(const std::byte* const (&inputs)[kCells],
                                  int64_t at, const std::byte*& weights,
                                  Vector (&sums)[kVectors][kCells]) {
    Vector w[kVectors];
    STRIDER_UNROLL
    for (int v = 0; v < kVectors; ++v, weights += kVectorBytes)
      w[v] = LoadAs<Vector>(weights);
    STRIDER_UNROLL
    for (int c = 0; c < kCells; ++c) {
      const Vector x = Splat(LoadAs<Word>(inputs[c] + at));
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v)
        sums[v][c] = Math::Accumulate(sums[v][c], x, w[v]);
    }
  }

  template <bool kAdds, int kVectors, int kCells>
  static STRIDER_INLINE void Keep(const Vector (&sums)[kVectors][kCells],
                                  std::byte* to, int64_t cell_step) {
    STRIDER_UNROLL
    for (int c = 0; c < kCells; ++c, to = Opaque(to + cell_step)) {
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        std::byte* product = to + v * kVectorBytes;
        Store(product,
              kAdds ? sums[v][c] + LoadAs<Vector>(product) : sums[v][c]);
      }
    }
  }

  template <int... kI>
  static STRIDER_INLINE void RunAny(int64_t vectors, int64_t cells, Work& work,
                                    Series& series,
                                    std::integer_sequence<int, kI...>) {
    static constexpr void (*kRuns[])(
        Work&, Series&) = {Run<kI / kTileCells + 1, kI % kTileCells + 1>...};
    kRuns[(vectors - 1) * kTileCells + cells - 1](work, series);
  }
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_BILINEAR_PRODUCT_H_
