// The register tile of lanewise convolution; see SlidingArgs in kernels.h. It
// is some pixels of one row by one vector of channels. Each input is loaded
// once, and slides past the weights of a kernel row, which wait in registers.

#ifndef STRIDER_OPS_CPU_DIRECT_SLIDING_TILE_H_
#define STRIDER_OPS_CPU_DIRECT_SLIDING_TILE_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/direct/kernels.h"
#include "strider/ops/cpu/gemm/register_tile.h"
#include "strider/ops/cpu/gemm/tile_store.h"

namespace strider::STRIDER_ISA_NAMESPACE {

using internal::SlidingArgs;
using internal::SlidingRow;

// Stands for any width, stride and dilation.
inline constexpr int kAnyTaps = 0;

// If kRagged, it reads only the first `lanes` of each vector.
template <typename Math, int kPixels, bool kRagged = false>
struct SlidingTile {
  using Vector = typename Math::Vector;

  STRIDER_INLINE SlidingTile() {
    STRIDER_UNROLL
    for (int p = 0; p < kPixels; ++p) sums[p][0] = Vector{};
  }

  // Bit j says whether the tile's column j is inside the input, and needed.
  template <int kTaps, int kStride>
  static STRIDER_INLINE uint32_t ColumnsToRead(int64_t first, int64_t columns,
                                               int64_t pixels) {
    const int64_t end =
        Max(0, Min((pixels - 1) * kStride + kTaps, columns - first));
    const int64_t begin = Min(end, Max(0, -first));
    return (1U << end) - (1U << begin);
  }

  // `input` is at the first column to read.
  template <int kTaps, int kStride, bool kEdge>
  STRIDER_INLINE void Slide(const std::byte* input, int64_t step,
                            uint32_t columns, const std::byte* weights) {
    Vector w[kTaps];
    STRIDER_UNROLL
    for (int t = 0; t < kTaps; ++t)
      w[t] = LoadAs<Vector>(weights + t * kVectorBytes);
    STRIDER_UNROLL
    for (int j = 0; j < (kPixels - 1) * kStride + kTaps; ++j) {
      if (kEdge && (columns >> j & 1) == 0) [[unlikely]] {
        continue;
      }
      const Vector x = Read(input);
      input = Opaque(input + step);
      STRIDER_UNROLL
      for (int p = 0; p < kPixels; ++p) {
        const int t = j - p * kStride;
        if (t >= 0 && t < kTaps)
          sums[p][0] = Math::Accumulate(sums[p][0], x, w[t]);
      }
    }
  }

  // Several taps at a time where they are adjacent, and otherwise one. `input`
  // is at column 0, and the first pixel's window starts at column `first`.
  STRIDER_INLINE void SlideAny(const SlidingArgs& args, const std::byte* input,
                               int64_t first, const std::byte* weights) {
    const int64_t step = args.column_step;
    const int64_t end = first + args.taps * args.dilation;
    const auto slide = [&]<int kTaps>() STRIDER_INLINE_LAMBDA {
      if (first >= 0 && first + kPixels + kTaps - 1 <= args.columns) {
        Slide<kTaps, 1, false>(input + first * step, step, 0, weights);
      } else if (const uint32_t columns =
                     ColumnsToRead<kTaps, 1>(first, args.columns, kPixels)) {
        Slide<kTaps, 1, true>(input + Max(first, 0) * step, step, columns,
                              weights);
      }
      weights += kTaps * kVectorBytes;
      return kTaps;
    };
    if (args.stride == 1 && args.dilation == 1) {
      while (first + 4 <= end) first += slide.template operator()<4>();
      if (first + 2 <= end) first += slide.template operator()<2>();
    }
    for (; first < end; first += args.dilation, weights += kVectorBytes) {
      const int64_t last = first + (kPixels - 1) * args.stride;
      if (first >= 0 && last < args.columns) {
        Slide<1, 1, false>(input + first * step, args.stride * step, 0,
                           weights);
      } else if (last >= 0 && first < args.columns) {
        const auto w = LoadAs<Vector>(weights);
        STRIDER_UNROLL
        for (int p = 0; p < kPixels; ++p) {
          const int64_t column = first + p * args.stride;
          if (column >= 0 && column < args.columns)
            sums[p][0] =
                Math::Accumulate(sums[p][0], Read(input + column * step), w);
        }
      }
    }
  }

  // See LanewiseKernels::paired_columns. Two neighbouring pixels read the same
  // lanes, from `input` on.
  STRIDER_INLINE void SlidePairs(const SlidingArgs& args,
                                 const std::byte* input,
                                 const std::byte* weights) {
    const int64_t step = args.column_step;
    for (int64_t t = 0; t < args.taps; ++t, input += step) {
      const std::byte* tap = weights + t * kVectorBytes;
      const Vector w[] = {
          InRegister(LoadAs<Vector>(tap)),
          InRegister(LoadAs<Vector>(tap + args.vector_weights / 2))};
      STRIDER_UNROLL
      for (int p = 0; p < kPixels; p += 2) {
        const Vector x = Read(input + p / 2 * step);
        sums[p][0] = Math::Accumulate(sums[p][0], x, w[0]);
        sums[p + 1][0] = Math::Accumulate(sums[p + 1][0], x, w[1]);
      }
    }
  }

  STRIDER_INLINE Vector Read(const std::byte* from) const {
    if constexpr (kRagged) {
      return InRegister(LoadFirst(reinterpret_cast<const float*>(from), lanes));
    } else {
      return InRegister(LoadAs<Vector>(from));
    }
  }

  Vector sums[kPixels][1];
  int64_t lanes = kLanes;
};

// `Slider` has a SlidingKernel Run<kTaps, kStride>.
template <typename Slider>
constexpr internal::SlidingKernels MakeSlidingKernels() {
  return {{{Slider::template Run<1, 1>, Slider::template Run<1, 2>},
           {Slider::template Run<3, 1>, Slider::template Run<3, 2>},
           {Slider::template Run<5, 1>, Slider::template Run<5, 2>},
           {Slider::template Run<7, 1>, Slider::template Run<7, 2>}},
          Slider::template Run<kAnyTaps, 1>};
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_DIRECT_SLIDING_TILE_H_
