// The end of every kernel: sums leave their registers through an epilogue.
//
// An epilogue applies EpilogueArgs to kVectors vectors of channels, and has:
//   Epilogue(args, first_channel, has_residual, vector_step = kLanes)
//   ElementBytes(args)  of the output and the residual
//   kElementBytes       the usual number, which will do for prefetching
//   void Finish<kCount>(sum, place, destination)
//       stores the results for sum(i) at place(i), for i < kCount. It reads all
//       of the residual before it stores any.

#ifndef STRIDER_OPS_CPU_GEMM_TILE_STORE_H_
#define STRIDER_OPS_CPU_GEMM_TILE_STORE_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/gemm/kernel.h"

namespace strider::STRIDER_ISA_NAMESPACE {

using internal::Destination;
using internal::EpilogueArgs;
using internal::KernelArgs;

// Of one vector of sums.
struct Place {
  int vector;              // Which of the epilogue's.
  int64_t offset;          // In bytes, into the output and the residual.
  bool inside;             // If not, neither is touched.
  int64_t lanes = kLanes;  // Those that are.
  int64_t channel = 0;     // Elements further on.

  template <typename T, typename Byte>
  STRIDER_INLINE T* In(Byte* tensor) const {
    return reinterpret_cast<T*>(tensor + offset) + channel;
  }
};

// Does nothing if there is no function.
template <int kCount>
STRIDER_INLINE void ApplyFunction(const internal::Function& function,
                                  F32 (&x)[kCount]) {
  if (function.apply == nullptr) [[likely]]
    return;
  // Taking the address of `x` itself would keep it out of registers.
  F32 spilled[kCount];
  STRIDER_UNROLL
  for (int i = 0; i < kCount; ++i) spilled[i] = x[i];
  auto* values = reinterpret_cast<float*>(spilled);
  function.apply(function, values, values, int64_t{kCount} * kLanes);
  STRIDER_UNROLL
  for (int i = 0; i < kCount; ++i) x[i] = spilled[i];
}

STRIDER_INLINE Destination Advance(const Destination& to, int64_t bytes) {
  return {to.output + bytes,
          to.residual != nullptr ? to.residual + bytes : nullptr, to.step};
}

// Starts prefetching a tile's residual, or else its output, ahead of their use.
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

// Stores the first `rows` of a tile, and the first `lanes` of its vectors.
template <typename Epilogue, typename Sum, int kRows, int kVectors>
STRIDER_INLINE void StoreRows(const Epilogue& epilogue,
                              Sum (&sums)[kRows][kVectors], int64_t rows,
                              const Destination to, int64_t lanes = kLanes) {
  epilogue.template Finish<kRows * kVectors>(
      [&](int i)
          STRIDER_INLINE_LAMBDA { return sums[i / kVectors][i % kVectors]; },
      [&](int i) STRIDER_INLINE_LAMBDA {
        const int r = i / kVectors;
        const int v = i % kVectors;
        return Place{v, r * to.step, r < rows, lanes, int64_t{kLanes} * v};
      },
      to);
}

// For a panel that is not full. Out of line, to be compiled once for all
// heights.
template <int kVectors, typename Epilogue, typename Sum>
__attribute__((noinline)) void StoreRaggedTile(const Epilogue& epilogue,
                                               const Sum* sums, int rows,
                                               int64_t channels,
                                               const Destination& to) {
  constexpr int kRows = kVectors <= 2 ? 4 / kVectors : 1;
  for (int first = 0; first < rows; first += kRows) {
    // A row past the last repeats it.
    const auto row = [&](int i) STRIDER_INLINE_LAMBDA {
      return Min(first + i / kVectors, rows - 1);
    };
    epilogue.template Finish<kRows * kVectors>(
        [&](int i) STRIDER_INLINE_LAMBDA {
          return sums[row(i) * kVectors + i % kVectors];
        },
        [&](int i) STRIDER_INLINE_LAMBDA {
          const int64_t channel = int64_t{i % kVectors} * kLanes;
          return Place{i % kVectors, row(i) * to.step, channel < channels,
                       Min(kLanes, channels - channel), channel};
        },
        to);
  }
}

template <typename Epilogue, typename Sum, int kRows, int kVectors>
STRIDER_INLINE void StoreTile(const Epilogue& epilogue,
                              Sum (&sums)[kRows][kVectors], int64_t channels,
                              const Destination& to) {
  if (channels == int64_t{kVectors} * kLanes) [[likely]] {
    return StoreRows(epilogue, sums, kRows, to);
  }
  // Taking the address of `sums` itself would keep them out of registers.
  Sum spilled[kRows * kVectors];
  STRIDER_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i)
    spilled[i] = sums[i / kVectors][i % kVectors];
  StoreRaggedTile<kVectors>(epilogue, spilled, kRows, channels,
                            Destination(to));
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_GEMM_TILE_STORE_H_
