// The end of every kernel: sums leave their registers through an epilogue.
//
// An epilogue serves one panel of kVectors vectors, and has:
//   Epilogue(const void* args, first_channel, bool has_residual)
//   kElementBytes
//   void Finish(sums[kRows][kVectors], rows, destination)   the first `rows`
//   void FinishFirst(vector, sums, destination, count)      part of one vector

#ifndef STRIDER_OPS_CPU_TILE_STORE_H_
#define STRIDER_OPS_CPU_TILE_STORE_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/kernel.h"

namespace strider::STRIDER_ISA_NAMESPACE {

using internal::Destination;
using internal::KernelArgs;

STRIDER_INLINE Destination Advance(const Destination& to, int64_t bytes) {
  return {to.output + bytes,
          to.residual != nullptr ? to.residual + bytes : nullptr, to.step};
}

// Starts fetching a tile's residual, or else its output, ahead of their use.
template <int kRows, int kBytes>
STRIDER_INLINE void Prefetch(const Destination& to) {
  const std::byte* row = to.residual != nullptr ? to.residual : to.output;
  STRIDER_UNROLL
  for (int r = 0; r < kRows; ++r, row += to.step) {
    STRIDER_UNROLL
    for (int line = 0; line < kBytes; line += 64)
      __builtin_prefetch(row + line);
  }
}

// For a panel whose last vector is not full. Out of line, since it is rare.
template <typename Epilogue, typename Sum>
__attribute__((noinline)) void StoreRaggedTile(const Epilogue& epilogue,
                                               const Sum* sums, int rows,
                                               int64_t channels,
                                               const Destination& to) {
  for (int r = 0; r < rows; ++r) {
    for (int v = 0; int64_t{v} * kLanes < channels; ++v) {
      const int64_t channel = int64_t{v} * kLanes;
      epilogue.FinishFirst(
          v, *sums++,
          Advance(to, r * to.step + channel * Epilogue::kElementBytes),
          Min(kLanes, channels - channel));
    }
  }
}

template <typename Epilogue, typename Sum, int kRows, int kVectors>
STRIDER_INLINE void StoreTile(const Epilogue& epilogue,
                              Sum (&sums)[kRows][kVectors], int64_t channels,
                              const Destination& to) {
  if (channels == int64_t{kVectors} * kLanes) [[likely]] {
    return epilogue.Finish(sums, kRows, to);
  }
  // Taking the address of `sums` itself would keep them out of registers.
  Sum spilled[kRows * kVectors];
  STRIDER_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i)
    spilled[i] = sums[i / kVectors][i % kVectors];
  StoreRaggedTile(epilogue, spilled, kRows, channels, Destination(to));
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_TILE_STORE_H_
