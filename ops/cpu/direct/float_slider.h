// Covers SlidingArgs with sliding tiles, in float. The input may be the tensor
// itself: with so few products for each element, staging a patch would cost as
// much as the convolution.

#ifndef STRIDER_OPS_CPU_DIRECT_FLOAT_SLIDER_H_
#define STRIDER_OPS_CPU_DIRECT_FLOAT_SLIDER_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/direct/sliding_tile.h"
#include "strider/ops/cpu/gemm/float_epilogue.h"
#include "strider/ops/cpu/gemm/float_math.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// kPixels outputs of a row at a time, by kVectors (1 or 2) vectors of channels.
template <int kTaps, int kStride, int kPixels, int kVectors>
class FloatRows {
 public:
  // Goes down the rows before it goes right, so that the input rows that they
  // share are still in the first-level cache.
  static void RunAll(const SlidingArgs& args) {
    const int64_t whole_vectors = args.channels / kLanes * kLanes;
    const int64_t block =
        kBlocksChannels && args.row_count > 1 ? 64 : args.channels;
    for (int64_t pixel = 0; pixel < args.pixels; pixel += kPixels) {
      const int64_t first = args.first_column + pixel * kStride;
      const bool inside = pixel + kPixels <= args.pixels && first >= 0 &&
                          first + kColumns <= args.columns;
      for (int64_t channel = 0; channel < args.channels; channel += block) {
        const int64_t end = Min(whole_vectors, channel + block);
        for (int64_t r = 0; r < args.row_count; ++r) {
          const std::byte* ahead =
              r + 1 < args.row_count
                  ? NewestInput(args, args.rows[r + 1], pixel)
                  : NewestInput(args, args.rows[0], pixel + kPixels);
          (inside ? Run<kTaps == kAnyTaps>
                  : Run<true>)(args, args.rows[r], pixel, channel, end, ahead);
          if constexpr (kVectors == 1) {
            if (end < Min(args.channels, channel + block)) {
              (inside ? Run<kTaps == kAnyTaps, true>
                      : Run<true, true>)(args, args.rows[r], pixel, end,
                                         args.channels, ahead);
            }
          }
        }
      }
    }
  }

 private:
  static constexpr int kColumns = (kPixels - 1) * kStride + kTaps;

  // The windows of all the channels would not stay in the first-level cache for
  // the next row, if there is one.
  static constexpr bool kBlocksChannels = kTaps != 3;

  // Other filters are bound by their products, or by the cache's bandwidth.
  static constexpr bool kPrefetches = kTaps == 3 && kStride == 1;

  // The pixels that a tile is the first to read.
  static STRIDER_INLINE const std::byte* NewestInput(const SlidingArgs& args,
                                                     const SlidingRow& row,
                                                     int64_t pixel) {
    return row.input + row.kernel_row_offsets[Max(row.kernel_rows - 1, 0)] +
           (pixel + 1) * args.column_step;
  }

  template <bool kEdge, bool kRagged = false>
  static __attribute__((noinline)) void Run(const SlidingArgs& given,
                                            const SlidingRow& row,
                                            int64_t pixel, int64_t channel,
                                            int64_t end,
                                            const std::byte* ahead) {
    using Tile = SlidingTile<FloatMath, kPixels, kRagged>;
    const SlidingArgs args = given;  // Stores could otherwise change it.
    const int64_t pixels = kEdge ? Min(kPixels, args.pixels - pixel) : kPixels;
    const int64_t first =
        args.first_column + pixel * (kTaps == kAnyTaps ? args.stride : kStride);
    const uint32_t columns = kEdge && kTaps != kAnyTaps
                                 ? Tile::template ColumnsToRead<kTaps, kStride>(
                                       first, args.columns, pixels)
                                 : ~0U;
    const int32_t* offsets = row.kernel_row_offsets;
    const int64_t kernel_rows = columns != 0 ? row.kernel_rows : 0;
    const std::byte* input = row.input + channel / kLanes * args.vector_step;
    if (kTaps != kAnyTaps && kernel_rows != 0)
      input += Max(first, 0) * args.column_step;
    const std::byte* weights =
        row.weights + channel / kLanes * args.vector_weights;
    Destination to = Advance(row.destination, pixel * row.destination.step +
                                                  channel * sizeof(float));

    for (; channel < end; channel += int64_t{kVectors} * kLanes) {
      STRIDER_UNROLL
      for (int at = 0;
           kPrefetches && !kRagged && at < kVectors * kPixels * kVectorBytes;
           at += 64, ahead += 64)
        __builtin_prefetch(ahead, /*rw=*/0, /*locality=*/2);
      Tile tiles[kVectors];
      if (kRagged) tiles[0].lanes = (end - channel) & (kLanes - 1);
      for (int64_t r = 0; r < kernel_rows; ++r) {
        const std::byte* line = input + offsets[r];
        if constexpr (kTaps == kAnyTaps) {
          tiles[0].SlideAny(args, line, first,
                            weights + r * args.taps * kVectorBytes);
        } else {
          STRIDER_UNROLL
          for (int64_t v = 0; v < kVectors; ++v) {
            tiles[v].template Slide<kTaps, kStride, kEdge>(
                line + v * args.vector_step, args.column_step, columns,
                weights + v * args.vector_weights + r * kTaps * kVectorBytes);
          }
        }
      }
      STRIDER_UNROLL
      for (int64_t v = 0; v < kVectors; ++v) {
        const FloatEpilogue<1> epilogue(
            *args.epilogue, args.first_channel + channel + v * kLanes,
            to.residual != nullptr);
        StoreRows(epilogue, tiles[v].sums, pixels, to, tiles[v].lanes);
        to = Advance(to, kVectorBytes);
      }
      input += kVectors * args.vector_step;
      weights += kVectors * args.vector_weights;
    }
  }
};

struct FloatSlider {
  template <int kTaps, int kStride>
  static void Run(const SlidingArgs& args) {
    // Columns a multiple of 512 bytes apart crowd a few sets of the cache, and
    // a line may be gone before its second half is wanted. Take both at once.
    if constexpr (kVectorBytes == 32 && (kTaps == 3 || kTaps == 5)) {
      if (args.column_step % 512 == 0 &&
          args.channels % (int64_t{2} * kLanes) == 0)
        return FloatRows<kTaps, kStride, 4, 2>::RunAll(args);
    }
    // Eight sums hide the latency of a multiply-add; five taps' chains overlap
    // enough with seven, which leaves less of a small map in a ragged tile.
    FloatRows<kTaps, kStride, kTaps == 5 ? 7 : 8, 1>::RunAll(args);
  }
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_DIRECT_FLOAT_SLIDER_H_
