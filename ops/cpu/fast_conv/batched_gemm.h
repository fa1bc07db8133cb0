// The matrix products between a scheme's transforms; see BatchedGemmArgs in
// kernels.h. They are many and often short, so unlike gemm/microkernel.h this
// has no offsets to look up and no epilogue.

#ifndef STRIDER_OPS_CPU_FAST_CONV_BATCHED_GEMM_H_
#define STRIDER_OPS_CPU_FAST_CONV_BATCHED_GEMM_H_

#include <type_traits>
#include <utility>

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/fast_conv/kernels.h"
#include "strider/ops/cpu/fast_conv/prefetcher.h"
#include "strider/ops/cpu/gemm/register_tile.h"

namespace strider::STRIDER_ISA_NAMESPACE {

using internal::BatchedGemmArgs;
using internal::kGemmRows;

// A row of each product is a tile of the scheme. A block is the rows of one
// register tile.
template <typename Math>
class BatchedGemm {
 public:
  // Each needs a register for its weights and one for each row's sums.
  static constexpr int kPanelVectors =
      (kRegisters - 1 - Math::kSpareRegisters) / (kGemmRows + 1);

  static void Multiply(const BatchedGemmArgs& args) {
    // Rows are dealt to blocks as evenly as can be: a very short one is slow.
    const int64_t blocks = (args.tiles + kGemmRows - 1) / kGemmRows;
    const int64_t panels =
        (args.product_vectors + kPanelVectors - 1) / kPanelVectors;
    Work work = {args,
                 {args, args.positions * panels * blocks},
                 args.input_vectors * kLanes * kVectorBytes,
                 blocks,
                 args.tiles / blocks,
                 args.tiles % blocks};
    const int64_t k_steps = args.input_vectors * kLanes;
    k_steps <= kShallowKSteps ? ByBlock(work) : ByPosition(work);
  }

 private:
  using Vector = typename Math::Vector;
  using EverySize = std::make_integer_sequence<int, kPanelVectors * kGemmRows>;

  static constexpr bool kRounds = std::is_same_v<Vector, F32>;
  // For every two k-steps: as many as one has cache lines of weights, so that
  // two blocks are enough to prefetch the next panel.
  static constexpr int kPrefetches = (kPanelVectors * kVectorBytes + 63) / 64;
  static constexpr int kShallowKSteps = 32;

  struct Work {
    int64_t VectorsFrom(int64_t vector) const {
      return Min(kPanelVectors, args.product_vectors - vector);
    }
    // From one prefetch to the next, for the blocks to cover a panel.
    int64_t AheadStep(int64_t vectors) const {
      return Min(64, (2 * vectors * kVectorBytes - 1) /
                             (Min(kPrefetches, vectors) * blocks) +
                         1);
    }
    const std::byte* Panel(int64_t vector) const {
      return args.weights +
             vector * args.weight_position_count * vector_weight_bytes;
    }
    const std::byte* Weights(int64_t vector, int position) const {
      return Panel(vector) + args.weight_positions[position] *
                                 VectorsFrom(vector) * vector_weight_bytes;
    }

    const BatchedGemmArgs& args;
    Prefetcher prefetcher;
    int64_t vector_weight_bytes;  // At one position.
    int64_t blocks;
    int64_t short_rows;
    int64_t long_blocks;  // They come first, and have one row more.
  };

  // Register tiles of one size, for successive blocks or successive positions.
  struct Series {
    int64_t count;
    const std::byte* inputs;
    int64_t input_step;
    std::byte* products;
    int64_t product_step;
    const std::byte* panel;
    const uint8_t* weight_position;
    int64_t weight_position_step;
    const std::byte* ahead;  // Weights to prefetch.
    int64_t ahead_step;
  };

  // A position's weights stay in cache while all the blocks pass by, and those
  // share the prefetching of the next weights.
  static void ByPosition(Work& work) {
    const BatchedGemmArgs& args = work.args;
    const int64_t ahead_step = work.AheadStep(kPanelVectors);
    for (int p = 0; p < args.positions; ++p) {
      for (int64_t v = 0; v < args.product_vectors; v += kPanelVectors) {
        Series series = {.inputs = args.inputs + p * args.input_steps.position,
                         .products = args.products +
                                     p * args.product_steps.position +
                                     v * kVectorBytes,
                         .panel = work.Panel(v),
                         .weight_position = args.weight_positions + p,
                         .ahead = v + kPanelVectors < args.product_vectors
                                      ? work.Weights(v + kPanelVectors, p)
                                  : p + 1 < args.positions
                                      ? work.Weights(0, p + 1)
                                      : work.Panel(args.product_vectors),
                         .ahead_step = ahead_step};
        const auto run = [&](int64_t blocks, int64_t rows) {
          series.count = blocks;
          series.input_step = rows * args.input_steps.tile;
          series.product_step = rows * args.product_steps.tile;
          RunAny(work.VectorsFrom(v), rows, work, series, EverySize());
        };
        if (work.long_blocks != 0) run(work.long_blocks, work.short_rows + 1);
        run(work.blocks - work.long_blocks, work.short_rows);
      }
    }
  }

  // For products so short that a call would cost as much, and whose weights all
  // stay in cache.
  static void ByBlock(Work& work) {
    const BatchedGemmArgs& args = work.args;
    for (int64_t v = 0; v < args.product_vectors; v += kPanelVectors) {
      const std::byte* ahead = work.Panel(v + work.VectorsFrom(v));
      const int64_t ahead_step = work.AheadStep(work.VectorsFrom(v));
      for (int64_t block = 0, row = 0; block < work.blocks; ++block) {
        const int64_t rows =
            work.short_rows + (block < work.long_blocks ? 1 : 0);
        Series series = {.count = args.positions,
                         .inputs = args.inputs + row * args.input_steps.tile,
                         .input_step = args.input_steps.position,
                         .products = args.products +
                                     row * args.product_steps.tile +
                                     v * kVectorBytes,
                         .product_step = args.product_steps.position,
                         .panel = work.Panel(v),
                         .weight_position = args.weight_positions,
                         .weight_position_step = 1,
                         .ahead = ahead,
                         .ahead_step = ahead_step};
        RunAny(work.VectorsFrom(v), rows, work, series, EverySize());
        ahead = series.ahead;
        row += rows;
      }
    }
  }

  // Leaves the series' pointers just past it.
  template <int kVectors, int kRows>
  static void Run(Work& work, Series& series) {
    constexpr int kLines = kVectors < kPrefetches ? kVectors : kPrefetches;
    const int64_t input_row = work.args.input_steps.tile;
    const int64_t input_step = series.input_step;
    const int64_t product_row = work.args.product_steps.tile;
    const int64_t position_bytes = kVectors * work.vector_weight_bytes;
    const int64_t summed_bytes =
        work.args.summed_vectors * kLanes * kVectors * kVectorBytes;
    const int64_t ahead_step = series.ahead_step;
    const std::byte* ahead = series.ahead;
    do {
      work.prefetcher.Turn();
      const std::byte* rows[kRows];
      STRIDER_UNROLL
      for (int r = 0; r < kRows; ++r)
        rows[r] = Opaque(r == 0 ? series.inputs : rows[r - 1] + input_row);
      PanelReader<> weights = {series.panel +
                               *series.weight_position * position_bytes};
      int64_t done = 0;
      do {
        const int64_t bytes = Min(summed_bytes, position_bytes - done);
        const std::byte* const end = weights.next + bytes;
        RegisterTile<Math, kRows, kVectors> tile;
        do {
          STRIDER_UNROLL
          for (int lane = 0; lane < kLanes; ++lane) {
            tile.Step(rows, lane * internal::kLaneBytes, weights);
            STRIDER_UNROLL
            for (int i = lane % 2; i < kLines; i += 2) {
              __builtin_prefetch(ahead, /*rw=*/0, /*locality=*/2);
              ahead = Opaque(ahead + ahead_step);
            }
          }
          STRIDER_UNROLL
          for (int r = 0; r < kRows; ++r) {
            // Where a vector is a cache line, there is time to prefetch the
            // next register tile's.
            if (kVectorBytes == 64) __builtin_prefetch(rows[r] + input_step);
            rows[r] = Opaque(rows[r] + kVectorBytes);
          }
        } while (weights.next != end);
        kRounds&& done != 0
            ? Keep<kRounds>(tile.sums, series.products, product_row)
            : Keep<false>(tile.sums, series.products, product_row);
        done += bytes;
      } while (kRounds && done != position_bytes);
      series.inputs += input_step;
      series.products += series.product_step;
      series.weight_position += series.weight_position_step;
    } while (--series.count != 0);
    series.ahead = ahead;
  }

  template <bool kAdds, int kRows, int kVectors>
  static STRIDER_INLINE void Keep(const Vector (&sums)[kRows][kVectors],
                                  std::byte* to, int64_t row_step) {
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r, to = Opaque(to + row_step)) {
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        std::byte* product = to + v * kVectorBytes;
        Store(product,
              kAdds ? sums[r][v] + LoadAs<Vector>(product) : sums[r][v]);
      }
    }
  }

  template <int... kI>
  static STRIDER_INLINE void RunAny(int64_t vectors, int64_t rows, Work& work,
                                    Series& series,
                                    std::integer_sequence<int, kI...>) {
    static constexpr void (*kRuns[])(
        Work&, Series&) = {Run<kI / kGemmRows + 1, kI % kGemmRows + 1>...};
    kRuns[(vectors - 1) * kGemmRows + rows - 1](work, series);
  }
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_FAST_CONV_BATCHED_GEMM_H_
