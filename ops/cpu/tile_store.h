// The end of every kernel: sums leave their registers through an epilogue.
//
// An epilogue is made once for each kernel call, and has:
//   explicit Epilogue(const KernelArgs&)
//   kElementBytes
//   void Finish<kResidual>(vector, sums, residual, output)     a whole vector
//   void FinishFirst(vector, sums, residual, output, count)    residual or null

#ifndef STRIDER_OPS_CPU_TILE_STORE_H_
#define STRIDER_OPS_CPU_TILE_STORE_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/kernel.h"

namespace strider::STRIDER_ISA_NAMESPACE {

using internal::KernelArgs;

// Starts fetching a tile's output, and residual, while its sums are computed.
template <typename Epilogue, int kRows, int kVectors>
STRIDER_INLINE void PrefetchTile(const KernelArgs& args, int64_t pixel) {
  constexpr int kBytes = kVectors * kLanes * Epilogue::kElementBytes;
  const std::byte* first =
      args.residual != nullptr ? args.residual : args.output;
  STRIDER_UNROLL
  for (int r = 0; r < kRows; ++r) {
    STRIDER_UNROLL
    for (int line = 0; line < kBytes; line += 64) {
      __builtin_prefetch(first + (pixel + r) * args.output_step + line);
    }
  }
}

// For a panel whose last vector is not full. Out of line, since it is rare.
template <typename Epilogue, typename Sum>
__attribute__((noinline)) void StoreRaggedTile(const KernelArgs& args,
                                               const Epilogue& epilogue,
                                               int64_t pixel, int rows,
                                               const Sum* sums) {
  for (int r = 0; r < rows; ++r) {
    for (int v = 0; int64_t{v} * kLanes < args.channels; ++v) {
      const int64_t channel = int64_t{v} * kLanes;
      const int64_t at =
          (pixel + r) * args.output_step + channel * Epilogue::kElementBytes;
      epilogue.FinishFirst(
          v, *sums++, args.residual != nullptr ? args.residual + at : nullptr,
          args.output + at, Min(kLanes, args.channels - channel));
    }
  }
}

template <bool kResidual, typename Epilogue, typename Sum, int kRows,
          int kVectors>
STRIDER_INLINE void StoreFullTile(const KernelArgs& args,
                                  const Epilogue& epilogue, int64_t pixel,
                                  const Sum (&sums)[kRows][kVectors]) {
  // Copies, because the compiler must assume that stores change `args`.
  const int64_t step = args.output_step;
  std::byte* const output = args.output + pixel * step;
  const std::byte* const residual =
      kResidual ? args.residual + pixel * step : output;
  STRIDER_UNROLL
  for (int r = 0; r < kRows; ++r) {
    STRIDER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const int64_t at = r * step + v * kLanes * Epilogue::kElementBytes;
      epilogue.template Finish<kResidual>(v, sums[r][v], residual + at,
                                          output + at);
    }
  }
}

template <typename Epilogue, typename Sum, int kRows, int kVectors>
STRIDER_INLINE void StoreTile(const KernelArgs& args, const Epilogue& epilogue,
                              int64_t pixel,
                              const Sum (&sums)[kRows][kVectors]) {
  if (args.channels != int64_t{kVectors} * kLanes) {
    // Taking the address of `sums` itself would keep them out of registers.
    Sum spilled[kRows * kVectors];
    STRIDER_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      spilled[i] = sums[i / kVectors][i % kVectors];
    }
    StoreRaggedTile(args, epilogue, pixel, kRows, spilled);
  } else if (args.residual != nullptr) {
    StoreFullTile<true>(args, epilogue, pixel, sums);
  } else {
    StoreFullTile<false>(args, epilogue, pixel, sums);
  }
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_TILE_STORE_H_
