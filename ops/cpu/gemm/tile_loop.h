// Turns a microkernel into a Kernel, by covering a call's rows with it.
//
// A microkernel has:
//   Epilogue    see tile_store.h
//   kMaxRows    the most rows whose sums fit in registers
//   static void Run<kRows>(args, epilogue, row_offsets, destination)

#ifndef STRIDER_OPS_CPU_GEMM_TILE_LOOP_H_
#define STRIDER_OPS_CPU_GEMM_TILE_LOOP_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm/kernel.h"
#include "strider/ops/cpu/gemm/tile_store.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// Each row of a tile needs a pointer in a general register.
inline constexpr int kMaxTileRows = 8;

// A single row always does, since it uses each weight as it loads it.
constexpr int RowsThatFit(int free_registers, int registers_per_row) {
  const int rows = free_registers / registers_per_row;
  return rows < 1 ? 1 : rows < kMaxTileRows ? rows : kMaxTileRows;
}

// Not inlined, so that each tile has the register allocator to itself.
template <typename Tile, int kRows>
__attribute__((noinline)) void RunTiles(const KernelArgs& args,
                                        const typename Tile::Epilogue& epilogue,
                                        int64_t row, int64_t end) {
  Destination to = Advance(args.destination, row * args.destination.step);
  for (; row < end; row += kRows) {
    Tile::template Run<kRows>(args, epilogue, args.row_offsets + row, to);
    to = Advance(to, kRows * to.step);
  }
}

template <typename Tile, int kRows>
STRIDER_INLINE void RunShortTile(const KernelArgs& args,
                                 const typename Tile::Epilogue& epilogue,
                                 int64_t row, int64_t rows) {
  if (rows == kRows) {
    RunTiles<Tile, kRows>(args, epilogue, row, row + rows);
  } else if constexpr (kRows > 1) {
    RunShortTile<Tile, kRows - 1>(args, epilogue, row, rows);
  }
}

template <typename Tile, int kRows = Tile::kMaxRows>
void TileLoop(const KernelArgs& args) {
  const typename Tile::Epilogue epilogue(*args.epilogue, args.first_channel,
                                         args.destination.residual != nullptr);
  // A very short tile waits on the latency of its few sums, so a remainder
  // shares the last full tile's rows: 6 + 1 becomes 4 + 3.
  int64_t rest = args.rows % kRows;
  if (rest != 0 && args.rows > kRows) rest += kRows;
  const int64_t row = args.rows - rest;
  if (row != 0) RunTiles<Tile, kRows>(args, epilogue, 0, row);
  if (rest == 0) return;
  const int64_t first = rest > kRows ? (rest + 1) / 2 : rest;
  RunShortTile<Tile, kRows>(args, epilogue, row, first);
  RunShortTile<Tile, kRows>(args, epilogue, row + first, rest - first);
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_TILE_LOOP_H_
