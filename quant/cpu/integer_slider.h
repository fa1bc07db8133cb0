// Lanewise convolution of integers; see LanewiseKernels. Each lane holds a
// channel's values in several rows or columns, so one dot product takes as many
// taps.

#ifndef STRIDER_QUANT_CPU_INTEGER_SLIDER_H_
#define STRIDER_QUANT_CPU_INTEGER_SLIDER_H_

#include "strider/core/simd/partial_bytes.h"
#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/direct/sliding_tile.h"
#include "strider/ops/cpu/direct/spread.h"
#include "strider/quant/cpu/convert_bytes.h"
#include "strider/quant/cpu/requantize.h"

namespace strider::STRIDER_ISA_NAMESPACE {

template <typename Math>
struct IntegerSlider {
  static constexpr int kRows = internal::kLaneBytes / Math::kElementBytes;
  using Epilogue = BasicRequantizer<1, /*kCentered=*/kRows == 2>;
  static constexpr int kPixels = 8;
  static constexpr int kPairedColumns = -1;  // Stands for their taps.
  static constexpr int64_t kBlock = 64;  // Channels, whose epilogues are kept.

  static void Interleave(const internal::InterleaveArgs& given) {
    const internal::InterleaveArgs args = given;
#ifdef STRIDER_HAS_AVX512_INTRINSICS
    if (kRows == 4 && args.channels > kLanes) return InterleaveLines(args);
#elif defined(STRIDER_SIMD_AVX2)
    if (kRows == 2 && args.channels >= 16) return InterleavePairs(args);
#endif
    const uint32_t ones = kRows == 4 ? 0x01010101U : 0x00010001U;
    for (int64_t c = 0; c < args.channels; c += kLanes) {
      const int64_t count = Min(kLanes, args.channels - c);
      for (int64_t pixel = 0; pixel < args.pixels; ++pixel) {
        U32 lanes = U32{} + args.flip * ones;
        STRIDER_UNROLL
        for (int r = 0; r < kRows; ++r) {
          const std::byte* from = args.from[r] + pixel * args.from_steps[r] + c;
          lanes ^= reinterpret_cast<U32>(
                       count == kLanes
                           ? LoadBytes(reinterpret_cast<const uint8_t*>(from))
                           : LoadFirstBytes(from, count))
                   << 32 / kRows * r;
        }
        std::byte* to =
            args.to + pixel * args.to_step + c * internal::kLaneBytes;
        kRows == 4 ? Store(to, lanes)
                   : Store(to, reinterpret_cast<U16>(lanes) -
                                   uint16_t{args.zero_point});
      }
    }
  }

#ifdef STRIDER_HAS_AVX512_INTRINSICS
  // 64 channels at once. Unpacking keeps within each 16 bytes, so those first
  // take four channels for each of the vectors to come.
  static STRIDER_INLINE void InterleaveLines(
      const internal::InterleaveArgs& args) {
    const I32 order = LaneNumbers() % 4 * 4 + LaneNumbers() / 4;
    const __m512i flip = _mm512_set1_epi8(static_cast<char>(args.flip));
    for (int64_t c = 0; c < args.channels; c += 64) {
      const int64_t count = Min(64, args.channels - c);
      const uint64_t mask = ~uint64_t{0} >> (64 - count);
      for (int64_t pixel = 0; pixel < args.pixels; ++pixel) {
        __m512i rows[4];
        STRIDER_UNROLL
        for (int r = 0; r < 4; ++r) {
          const __m512i bytes = _mm512_maskz_loadu_epi8(
              mask, args.from[r] + pixel * args.from_steps[r] + c);
          rows[r] = Raw(Permute(Lanes(bytes ^ flip), order));
        }
        std::byte* to =
            args.to + pixel * args.to_step + c * internal::kLaneBytes;
        __m512i upper = _mm512_unpacklo_epi8(rows[0], rows[1]);
        __m512i lower = _mm512_unpacklo_epi8(rows[2], rows[3]);
        Store(to, _mm512_unpacklo_epi16(upper, lower));
        if (count > 16) Store(to + 64, _mm512_unpackhi_epi16(upper, lower));
        if (count <= 32) continue;
        upper = _mm512_unpackhi_epi8(rows[0], rows[1]);
        lower = _mm512_unpackhi_epi8(rows[2], rows[3]);
        Store(to + 128, _mm512_unpacklo_epi16(upper, lower));
        if (count > 48) Store(to + 192, _mm512_unpackhi_epi16(upper, lower));
      }
    }
  }
#elif defined(STRIDER_SIMD_AVX2)
  // 16 channels at once, the last of which overlap their neighbours. Loading
  // into both halves of a vector spares every shuffle between them.
  static STRIDER_INLINE void InterleavePairs(
      const internal::InterleaveArgs& args) {
    const __m256i flip = _mm256_set1_epi8(static_cast<char>(args.flip));
    const __m256i zero_point = _mm256_set1_epi16(args.zero_point);
    const __m256i widen = _mm256_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
                                            11, 12, 13, 14, 15) |
                          _mm256_set1_epi16(INT16_MIN);
    const auto store = [&](std::byte* to, __m256i pairs) STRIDER_INLINE_LAMBDA {
      Store(to, _mm256_sub_epi16(_mm256_shuffle_epi8(pairs ^ flip, widen),
                                 zero_point));
    };
    for (int64_t pixel = 0; pixel < args.pixels; ++pixel) {
      const std::byte* upper = args.from[0] + pixel * args.from_steps[0];
      const std::byte* lower = args.from[1] + pixel * args.from_steps[1];
      std::byte* to = args.to + pixel * args.to_step;
      const auto interleave = [&](int64_t c) STRIDER_INLINE_LAMBDA {
        const __m256i a = _mm256_broadcastsi128_si256(
            _mm_loadu_si128(reinterpret_cast<const __m128i*>(upper + c)));
        const __m256i b = _mm256_broadcastsi128_si256(
            _mm_loadu_si128(reinterpret_cast<const __m128i*>(lower + c)));
        store(to + c * internal::kLaneBytes, _mm256_unpacklo_epi8(a, b));
        store(to + (c + 8) * internal::kLaneBytes, _mm256_unpackhi_epi8(a, b));
      };
      for (int64_t c = 0; c + 16 < args.channels; c += 16) interleave(c);
      interleave(args.channels - 16);
    }
  }
#endif

  template <int kTaps, int kStride>
  static void Run(const SlidingArgs& given) {
    const SlidingArgs args = given;
    for (int64_t block = 0; block < args.channels; block += kBlock) {
      const int64_t channels = Min(kBlock, args.channels - block);
      Epilogue epilogues[kBlock / kLanes];
      for (int64_t c = 0; c < channels; c += kLanes) {
        epilogues[c / kLanes] =
            Epilogue(*args.epilogue, args.first_channel + block + c,
                     args.rows->destination.residual != nullptr);
      }
      for (int64_t r = 0; r < args.row_count; ++r) {
        const SlidingRow row = args.rows[r];
        for (int64_t pixel = 0; pixel < args.pixels; pixel += kPixels) {
          for (int64_t c = 0; c < channels; c += kLanes)
            RunTile<kTaps, kStride>(args, row, pixel, block + c,
                                    epilogues[c / kLanes]);
        }
      }
    }
  }

  template <int kTaps, int kStride>
  static STRIDER_INLINE void RunTile(const SlidingArgs& args,
                                     const SlidingRow& row, int64_t pixel,
                                     int64_t channel,
                                     const Epilogue& epilogue) {
    const std::byte* input = row.input + channel * internal::kLaneBytes;
    const std::byte* weights =
        row.weights + channel / kLanes * args.vector_weights;
    SlidingTile<Math, kPixels> tile;
    for (int64_t r = 0; r < row.kernel_rows; ++r) {
      const std::byte* line = input + row.kernel_row_offsets[r];
      if constexpr (kTaps == kPairedColumns) {
        tile.SlidePairs(args, line + pixel / 2 * args.column_step, weights);
        weights += args.taps * kVectorBytes;
      } else if constexpr (kTaps == kAnyTaps) {
        tile.SlideAny(args, line, pixel * args.stride, weights);
        weights += args.taps * kVectorBytes;
      } else {
        tile.template Slide<kTaps, kStride, false>(
            line + pixel * kStride * args.column_step, args.column_step, 0,
            weights);
        weights += kTaps * kVectorBytes;
      }
    }
    const Destination to = Advance(
        row.destination, pixel * row.destination.step +
                             channel * Epilogue::ElementBytes(*args.epilogue));
    const int64_t pixels = args.pixels - pixel;
    const int64_t lanes = args.channels - channel;
    if (pixels >= kPixels && lanes >= kLanes) {
      StoreRows(epilogue, tile.sums, kPixels, to);
    } else {
      StoreRows(epilogue, tile.sums, pixels, to, Min(lanes, kLanes));
    }
  }
};

template <typename Math>
constexpr internal::LanewiseKernels MakeLanewiseKernels() {
  using Slider = IntegerSlider<Math>;
  internal::LanewiseKernels kernels = {.isa = kIsa,
                                       .suffix = Math::kSuffix,
                                       .lanes = kLanes,
                                       .rows_per_lane = Slider::kRows,
                                       .interleave = Slider::Interleave,
                                       .copy = ConvertBytes<uint8_t>,
                                       .spread = Spread<uint8_t>,
                                       .sliding = MakeSlidingKernels<Slider>()};
  if constexpr (Slider::kRows == 2)
    kernels.paired_columns = Slider::template Run<Slider::kPairedColumns, 1>;
  return kernels;
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_QUANT_CPU_INTEGER_SLIDER_H_
