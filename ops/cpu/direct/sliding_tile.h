// Depthwise convolution of a few output rows, straight from a channels-last
// input; see SlidingRow in kernels.h.
//
// With so few products for each element, staging a patch would cost as much as
// the convolution. Instead each input is loaded once and slides past the
// weights of one kernel row, which wait in registers, and padding is skipped.
//
// `Reader` has:
//   explicit Reader(const SlidingRow&)
//   kElementBytes
//   F32 Read(const std::byte*)

#ifndef STRIDER_OPS_CPU_DIRECT_SLIDING_TILE_H_
#define STRIDER_OPS_CPU_DIRECT_SLIDING_TILE_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/direct/kernels.h"
#include "strider/ops/cpu/gemm/float_math.h"
#include "strider/ops/cpu/gemm/register_tile.h"
#include "strider/ops/cpu/gemm/tile_store.h"

namespace strider::STRIDER_ISA_NAMESPACE {

using internal::SlidingRow;

// kPixels outputs of a row, by kVectors (1 or 2) vectors of channels.
template <typename Reader, typename Epilogue, int kTaps, int kStride,
          int kPixels, int kVectors>
class SlidingTile {
 public:
  // Goes down the rows before it goes right, so that the input rows that they
  // share are still in the first-level cache.
  static void RunRows(const SlidingRow* rows, int count) {
    const SlidingRow& any = rows[0];
    for (int64_t pixel = 0; pixel < any.pixels; pixel += kPixels) {
      const int64_t first = any.first_column + pixel * kStride;
      const bool whole = pixel + kPixels <= any.pixels && first >= 0 &&
                         first + kColumns <= any.columns;
      const int64_t block = kBlocksChannels ? 64 : any.channels;
      for (int64_t channel = 0; channel < any.channels; channel += block) {
        const int64_t end = Min(any.channels, channel + block);
        for (int r = 0; r < count; ++r) {
          const std::byte* ahead = r + 1 < count
                                       ? NewestInput(rows[r + 1], pixel)
                                       : NewestInput(rows[0], pixel + kPixels);
          (whole ? Run<false> : Run<true>)(rows[r], pixel, channel, end, ahead);
        }
      }
    }
  }

 private:
  static constexpr int kColumns = (kPixels - 1) * kStride + kTaps;
  static constexpr int64_t kInputBytes = kLanes * Reader::kElementBytes;
  static constexpr int64_t kOutputBytes = kLanes * Epilogue::kElementBytes;

  // The windows of all the channels would not stay in the first-level cache.
  static constexpr bool kBlocksChannels =
      kTaps > 3 && Reader::kElementBytes > 1;

  // Other filters are bound by their products, or by the cache's bandwidth.
  static constexpr bool kPrefetches = kTaps == 3 && kStride == 1;

  // The pixels that a tile is the first to read.
  static STRIDER_INLINE const std::byte* NewestInput(const SlidingRow& row,
                                                     int64_t pixel) {
    return row.input + Max(row.kernel_rows - 1, 0) * row.row_step +
           (pixel + 1) * row.column_step;
  }

  // Bit j says whether the tile's column j is inside the input, and needed.
  static STRIDER_INLINE uint32_t ColumnsToRead(int64_t first, int64_t columns,
                                               int64_t pixels) {
    const int64_t end =
        Max(0, Min((pixels - 1) * kStride + kTaps, columns - first));
    const int64_t begin = Min(end, Max(0, -first));
    return (1U << end) - (1U << begin);
  }

  // `input` is at the first column to read.
  template <bool kEdge>
  static STRIDER_INLINE void Slide(const Reader& reader, const std::byte* input,
                                   int64_t step, uint32_t columns,
                                   const float* weights,
                                   F32 (&sums)[kPixels][1]) {
    F32 w[kTaps];
    STRIDER_UNROLL
    for (int64_t t = 0; t < kTaps; ++t) w[t] = Load(weights + t * kLanes);
    STRIDER_UNROLL
    for (int j = 0; j < kColumns; ++j) {
      if (kEdge && (columns >> j & 1) == 0) [[unlikely]] {
        continue;
      }
      const F32 x = InRegister(reader.Read(input));
      input = Opaque(input + step);
      STRIDER_UNROLL
      for (int p = 0; p < kPixels; ++p) {
        const int t = j - p * kStride;
        if (t >= 0 && t < kTaps)
          sums[p][0] = FloatMath::Accumulate(sums[p][0], x, w[t]);
      }
    }
  }

  template <bool kEdge>
  static __attribute__((noinline)) void Run(const SlidingRow& given,
                                            int64_t pixel, int64_t channel,
                                            int64_t end,
                                            const std::byte* ahead) {
    const SlidingRow row = given;  // Stores could otherwise change it.
    const Reader reader(row);
    const int64_t pixels = kEdge ? Min(kPixels, row.pixels - pixel) : kPixels;
    const int64_t first = row.first_column + pixel * kStride;
    const uint32_t columns =
        kEdge ? ColumnsToRead(first, row.columns, pixels) : ~0U;
    const int64_t kernel_rows = columns != 0 ? row.kernel_rows : 0;
    const std::byte* input =
        row.input + (kernel_rows != 0 ? Max(first, 0) * row.column_step : 0);
    input += channel * Reader::kElementBytes;
    const float* weights = row.weights + channel / kLanes * row.vector_weights;
    Destination to =
        Advance(row.destination, pixel * row.destination.step +
                                     channel * Epilogue::kElementBytes);

    for (; channel < end; channel += int64_t{kVectors} * kLanes) {
      STRIDER_UNROLL
      for (int at = 0; kPrefetches && at < kVectors * kPixels * kInputBytes;
           at += 64, ahead += 64)
        __builtin_prefetch(ahead, /*rw=*/0, /*locality=*/2);
      F32 sums[kVectors][kPixels][1];
      STRIDER_UNROLL
      for (int i = 0; i < kVectors * kPixels; ++i)
        sums[i / kPixels][i % kPixels][0] = F32{};
      for (int64_t r = 0; r < kernel_rows; ++r) {
        STRIDER_UNROLL
        for (int64_t v = 0; v < kVectors; ++v) {
          Slide<kEdge>(reader, input + r * row.row_step + v * kInputBytes,
                       row.column_step, columns,
                       weights + v * row.vector_weights + r * kTaps * kLanes,
                       sums[v]);
        }
      }
      STRIDER_UNROLL
      for (int64_t v = 0; v < kVectors; ++v) {
        const Epilogue epilogue(*row.epilogue, channel + v * kLanes,
                                to.residual != nullptr);
        StoreRows(epilogue, sums[v], pixels, to);
        to = Advance(to, kOutputBytes);
      }
      input += kVectors * kInputBytes;
      weights += kVectors * row.vector_weights;
    }
  }
};

template <typename Reader, typename Epilogue, int kTaps, int kStride>
void SlideRows(const SlidingRow* rows, int count) {
  // Columns a multiple of 512 bytes apart crowd a few sets of the cache, and a
  // line may be gone before its second half is wanted. Take both at once.
  if constexpr (kLanes * Reader::kElementBytes == 32 && kTaps < 7) {
    if (rows->column_step % 512 == 0 &&
        rows->channels % (int64_t{2} * kLanes) == 0) {
      return SlidingTile<Reader, Epilogue, kTaps, kStride, 4, 2>::RunRows(
          rows, count);
    }
  }
  // Eight sums hide the latency of a multiply-add; five taps' chains overlap
  // enough with seven, which leaves less of a small map in a ragged tile.
  SlidingTile<Reader, Epilogue, kTaps, kStride, kTaps == 5 ? 7 : 8, 1>::RunRows(
      rows, count);
}

template <typename Reader, template <int> typename EpilogueOf>
constexpr internal::SlidingKernels MakeSlidingKernels() {
  using Epilogue = EpilogueOf<1>;
  return {
      {{SlideRows<Reader, Epilogue, 3, 1>, SlideRows<Reader, Epilogue, 3, 2>},
       {SlideRows<Reader, Epilogue, 5, 1>, SlideRows<Reader, Epilogue, 5, 2>},
       {SlideRows<Reader, Epilogue, 7, 1>, SlideRows<Reader, Epilogue, 7, 2>}}};
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_DIRECT_SLIDING_TILE_H_
