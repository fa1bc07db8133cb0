// What AMX's microkernels share: how a call's rows fall into tiles, how a tile
// of sums leaves through the epilogue, and the prefetching.

#ifndef STRIDER_OPS_CPU_GEMM_AMX_ROWS_H_
#define STRIDER_OPS_CPU_GEMM_AMX_ROWS_H_

#include "strider/core/simd/amx.h"
#include "strider/ops/cpu/gemm/tile_store.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// Tiles 0 to 3 hold sums, 4 and 5 inputs, and 6 and 7 weights.
STRIDER_INLINE void ConfigureTilesFor(const KernelArgs& args) {
  TileShapes shapes;
  for (int tile = 0; tile < 4; ++tile)
    shapes.Set(tile, kTileRows, kTileRowBytes);
  for (int i = 0; i < 2; ++i) {
    shapes.Set(4 + i, kTileRows, args.step_bytes);
    shapes.Set(6 + i, args.step_bytes / internal::kLaneBytes, kTileRowBytes);
  }
  ConfigureTiles(shapes);
}

// A tile's rows are evenly spaced, but a call's need not be: one row of an
// image ends short of where the next begins. A group is as many of the call's
// rows as one tile meets, and its other rows are multiplied for nothing.
struct RowGroup {
  // Returns the row after the group.
  int64_t StartAt(const KernelArgs& args, int64_t row) {
    const int64_t* wanted = args.row_offsets + row;
    const int64_t left = args.rows - row;
    const int64_t span = (kTileRows - 1) * args.row_step;
    const int64_t first = Min(wanted[0], args.last_row - span);
    input = args.input + first;
    I32 rows = LaneNumbers();
    I32 places = rows;
    int count = kTileRows;
    if (left < kTileRows || wanted[kTileRows - 1] - first != span ||
        first != wanted[0]) {
      count = 0;
      for (int slot = 0; slot < kTileRows && count < left; ++slot) {
        slots[count] = slot;
        count += wanted[count] == first + slot * args.row_step ? 1 : 0;
      }
      rows = rows < count ? rows : Splat(count - 1);
      places = Permute(Load(slots), rows);
    }
    Store(slots, places);
    for (int r = 0; r < kTileRows; ++r)
      offsets[r] = (row + rows[r]) * args.destination.step;
    return row + count;
  }

  const std::byte* input;
  // For each row: where it is in the tile, and in the destination. The last one
  // repeats, so that no loop needs a count.
  int32_t slots[kTileRows] = {};
  int64_t offsets[kTileRows];
};

// Where one tile of sums goes.
template <typename Epilogue>
struct TileTarget {
  static constexpr int64_t kStripBytes = kLanes * Epilogue::kElementBytes;

  // Starts to fetch its lines, which takes about as long as the products do.
  STRIDER_INLINE void Prefetch(const KernelArgs& args) const {
    // The processor finds short rows by itself.
    if (strip * kStripBytes % 64 != 0 || args.destination.step <= 192) return;
    const Destination to = Advance(args.destination, strip * kStripBytes);
    STRIDER_UNROLL
    for (const int64_t offset : rows->offsets)
      __builtin_prefetch(to.output + offset, /*rw=*/0, /*locality=*/2);
    if (to.residual == nullptr || to.residual == to.output) return;
    STRIDER_UNROLL
    for (const int64_t offset : rows->offsets)
      __builtin_prefetch(to.residual + offset, /*rw=*/0, /*locality=*/2);
  }

  // sum(r) is for row r of the group.
  template <typename SumAt>
  STRIDER_INLINE void Finish(const KernelArgs& args, const Epilogue* epilogues,
                             SumAt sum) const {
    const Destination to =
        Advance(args.destination,
                strip * kLanes * Epilogue::ElementBytes(*args.epilogue));
    const int64_t* offsets = rows->offsets;
    const auto finish = [&](int64_t lanes) STRIDER_INLINE_LAMBDA {
      epilogues[strip].template Finish<kTileRows>(
          sum,
          [&](int r) STRIDER_INLINE_LAMBDA {
            return Place{0, offsets[r], true, lanes};
          },
          to);
    };
    const int64_t left = args.channels - strip * kLanes;
    left >= kLanes ? finish(kLanes) : finish(left & (kLanes - 1));
  }

  const RowGroup* rows;
  int64_t strip;
};

// Spreads a call's prefetches evenly over about that many turns.
class SteadyPrefetcher {
 public:
  SteadyPrefetcher(const KernelArgs& args, int64_t turns)
      : next_(args.ahead.start),
        left_((args.rows * args.ahead.bytes_per_row + 63) / 64),
        lines_((left_ + turns - 1) / turns) {}

  STRIDER_INLINE void Turn() {
    const int64_t lines = Min(lines_, left_);
    left_ -= lines;
    for (int64_t i = 0; i < lines; ++i, next_ += 64)
      __builtin_prefetch(next_, /*rw=*/0, /*locality=*/2);
  }

 private:
  const std::byte* next_;
  int64_t left_;
  int64_t lines_;
};

// The kernel takes panels of any width.
constexpr internal::GemmKernels WithAmxKernel(internal::GemmKernels kernels,
                                              internal::Kernel kernel) {
  kernels.family = internal::GemmKernels::Family::kAmx;
  kernels.isa = kIsa;
  kernels.lanes = kLanes;
  kernels.best_vectors = kernels.max_vectors = internal::kMaxAmxStrips;
  kernels.step_bytes = kTileRowBytes;
  for (internal::Kernel& slot : kernels.by_vectors) slot = kernel;
  return kernels;
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_AMX_ROWS_H_
