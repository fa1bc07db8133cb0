// The register tiles of the matrix product. Every sum runs through the depth in
// order, so its bits do not depend on the tile that it falls in.

#include "strider/core/simd/simd.h"
#include "strider/ops/nn/cpu/kernels.h"
#include "strider/ops/nn/cpu/strided.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

using internal::kPanelWidth;
using internal::ProductArgs;

constexpr int kPanelVectors = kPanelWidth / kLanes;
constexpr int kSums = kRegisters * 3 / 4;
constexpr int kMaxRows = kIsa == Isa::kPortable ? 2 : 6;
constexpr int64_t kPrefetchFloats = 128;

// Few rows leave registers for more panels, whose streams keep memory busy.
constexpr int PanelsFor(int rows) {
  const int fit = kSums / (rows * kPanelVectors);
  return fit >= 4 ? 4 : fit >= 2 ? 2 : 1;
}

// Turns `count` sums of one row into outputs. If kDense, the columns of the
// output and of `c` are adjacent.
template <bool kDense>
STRIDER_INLINE void Finish(const ProductArgs& args, int64_t row, int64_t column,
                           int64_t count, F32 sums) {
  sums *= args.alpha;
  if (args.c.data != nullptr) {
    const int64_t step = kDense ? 1 : args.c.column_step;
    const float* from = args.c.data + row * args.c.row_step + column * step;
    sums = MulAdd(LoadStrided(from, step, count), Splat(args.beta), sums);
  }
  const int64_t step = kDense ? 1 : args.output.column_step;
  StoreStrided(args.output.data + row * args.output.row_step + column * step,
               step, count, Clamp(sums, Splat(args.min), Splat(args.max)));
}

[[gnu::noinline]] void FinishAnyRow(const ProductArgs& args, int64_t row,
                                    int64_t column, const F32* sums,
                                    int vectors) {
  for (int v = 0; v < vectors && column < args.columns; ++v, column += kLanes) {
    Finish<false>(args, row, column, Min(kLanes, args.columns - column),
                  sums[v]);
  }
}

template <int kRows, int kPanels>
[[gnu::noinline]] void Tile(const ProductArgs& __restrict args, int64_t row,
                            int64_t column) {
  constexpr int kVectors = kPanels * kPanelVectors;
  F32 sums[kRows][kVectors];
  const float* rows[kRows];
  STRIDER_UNROLL
  for (int r = 0; r < kRows; ++r) {
    rows[r] = args.a.data + (row + r) * args.a.row_step;
    __builtin_prefetch(args.output.data + (row + r) * args.output.row_step +
                       column * args.output.column_step);
    STRIDER_UNROLL
    for (int v = 0; v < kVectors; ++v) sums[r][v] = F32{};
  }
  const float* b = args.panels + column / kPanelWidth * args.panel_step;
  const float* const end = b + args.depth * kPanelWidth;
#pragma GCC unroll 4
  for (int64_t at = 0; b != end; b += kPanelWidth, at += args.a.column_step) {
    F32 w[kVectors];
    STRIDER_UNROLL
    for (int64_t v = 0; v < kVectors; ++v) {
      const float* panel = b + v / kPanelVectors * args.panel_step;
      if (v % kPanelVectors == 0) __builtin_prefetch(panel + kPrefetchFloats);
      w[v] = Load(panel + v % kPanelVectors * kLanes);
    }
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const F32 x = Splat(rows[r][at]);
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = MulAdd(x, w[v], sums[r][v]);
      }
    }
  }
  if (column + kVectors * kLanes <= args.columns &&
      args.output.column_step == 1 && args.c.column_step == 1) {
    STRIDER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      STRIDER_UNROLL
      for (int64_t v = 0; v < kVectors; ++v) {
        Finish<true>(args, row + r, column + v * kLanes, kLanes, sums[r][v]);
      }
    }
    return;
  }
  // Passing `sums` itself would keep it out of the registers.
  F32 spilled[kRows][kVectors];
  STRIDER_UNROLL
  for (int r = 0; r < kRows; ++r) {
    STRIDER_UNROLL
    for (int v = 0; v < kVectors; ++v) spilled[r][v] = sums[r][v];
  }
  for (int r = 0; r < kRows; ++r) {
    FinishAnyRow(args, row + r, column, spilled[r], kVectors);
  }
}

// The rows from `first` on: in tiles of kRows while they last, then of fewer.
template <int kRows>
void MultiplyRows(const ProductArgs& args, int64_t first) {
  constexpr int kPanels = PanelsFor(kRows);
  const int64_t end = first + (args.rows - first) / kRows * kRows;
  for (int64_t column = 0; first < end && column < args.columns;) {
    const bool wide = column + (kPanels - 1) * kPanelWidth < args.columns;
    for (int64_t row = first; row < end; row += kRows) {
      (wide ? Tile<kRows, kPanels> : Tile<kRows, 1>)(args, row, column);
    }
    column += (wide ? kPanels : 1) * kPanelWidth;
  }
  if constexpr (kRows > 1) MultiplyRows<kRows - 1>(args, end);
}

void Multiply(const ProductArgs& args) { MultiplyRows<kMaxRows>(args, 0); }

constexpr internal::ProductKernels kKernels = {.multiply = Multiply};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::ProductKernels, kKernels);
