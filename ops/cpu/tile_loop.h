// Turns a register tile into a Kernel, by covering a call's pixels with it.
//
// A tile has:
//   Epilogue    see tile_store.h
//   kMaxRows    the most pixels whose sums fit in registers
//   static void Run<kRows>(args, epilogue, window_offsets, destination)

#ifndef STRIDER_OPS_CPU_TILE_LOOP_H_
#define STRIDER_OPS_CPU_TILE_LOOP_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/kernel.h"
#include "strider/ops/cpu/tile_store.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// Each pixel of a tile needs a pointer in a general register.
inline constexpr int kMaxTileRows = 8;

constexpr int RowsThatFit(int free_registers, int registers_per_row) {
  const int rows = free_registers / registers_per_row;
  return rows < kMaxTileRows ? rows : kMaxTileRows;
}

// Not inlined, so that each tile has the register allocator to itself.
template <typename Tile, int kRows>
__attribute__((noinline)) void RunTiles(const internal::KernelArgs& args,
                                        const typename Tile::Epilogue& epilogue,
                                        int64_t pixel, int64_t end) {
  Destination to = Advance(args.destination, pixel * args.destination.step);
  for (; pixel < end; pixel += kRows) {
    Tile::template Run<kRows>(args, epilogue, args.window_offsets + pixel, to);
    to = Advance(to, kRows * to.step);
  }
}

template <typename Tile, int kRows = Tile::kMaxRows>
STRIDER_INLINE void RunShortTile(const internal::KernelArgs& args,
                                 const typename Tile::Epilogue& epilogue,
                                 int64_t pixel, int64_t rows) {
  if (rows == kRows) {
    RunTiles<Tile, kRows>(args, epilogue, pixel, pixel + rows);
  } else if constexpr (kRows > 1) {
    RunShortTile<Tile, kRows - 1>(args, epilogue, pixel, rows);
  }
}

template <typename Tile>
void TileLoop(const internal::KernelArgs& args) {
  constexpr int kRows = Tile::kMaxRows;
  const typename Tile::Epilogue epilogue(args.epilogue, args.first_channel,
                                         args.destination.residual != nullptr);
  // A very short tile waits on the latency of its few sums, so a remainder
  // shares the last full tile's pixels: 6 + 1 becomes 4 + 3.
  int64_t rest = args.pixels % kRows;
  if (rest != 0 && args.pixels > kRows) rest += kRows;
  const int64_t pixel = args.pixels - rest;
  if (pixel != 0) RunTiles<Tile, kRows>(args, epilogue, 0, pixel);
  if (rest == 0) return;
  const int64_t first = rest > kRows ? (rest + 1) / 2 : rest;
  RunShortTile<Tile>(args, epilogue, pixel, first);
  RunShortTile<Tile>(args, epilogue, pixel + first, rest - first);
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_TILE_LOOP_H_
