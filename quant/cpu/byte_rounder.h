// The last step of requantization: clamp(round(x) + zero point), as bytes.

#ifndef STRIDER_QUANT_CPU_BYTE_ROUNDER_H_
#define STRIDER_QUANT_CPU_BYTE_ROUNDER_H_

#include "strider/core/simd/simd.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// `max` is the greatest value of the type, int8 or uint8. No value is NaN.
// Round() calls store(i, bytes) with the kLanes bytes of each vector.

#if defined(STRIDER_SIMD_AVX2) || defined(STRIDER_SIMD_AVX_VNNI)

// AVX2 takes three shuffles to narrow one vector. But it packs four at once,
// with saturation, and the rest of the work then serves all four.
class ByteRounder {
 public:
  ByteRounder() = default;
  STRIDER_INLINE ByteRounder(int32_t zero_point, int32_t min, int32_t max)
      : zero_point_(
            _mm256_set1_epi16(static_cast<int16_t>(zero_point + 255 - max))),
        min_(_mm256_set1_epi8(static_cast<char>(min + 255 - max))),
        flip_(_mm256_set1_epi8(static_cast<char>(255 - max))) {}

  template <int kCount, typename Store>
  STRIDER_INLINE void Round(const F32 (&x)[kCount], Store store) const {
    __m256i rounded[kCount];
    // What is too large for int32 would become its least value.
    STRIDER_UNROLL
    for (int i = 0; i < kCount; ++i)
      rounded[i] = InRegister(_mm256_cvtps_epi32(Min(x[i], Splat(256.0F))));
    const auto pair = [&](int i) STRIDER_INLINE_LAMBDA {
      return _mm256_adds_epi16(
          _mm256_packs_epi32(rounded[i], rounded[i + 1 < kCount ? i + 1 : i]),
          zero_point_);
    };
    STRIDER_UNROLL
    for (int i = 0; i < kCount; i += 4) {
      const __m256i bytes =
          flip_ ^
          _mm256_max_epu8(min_, _mm256_packus_epi16(
                                    pair(i), pair(i + 2 < kCount ? i + 2 : i)));
      const __m128i low = _mm256_castsi256_si128(bytes);
      const __m128i high = _mm256_extracti128_si256(bytes, 1);
      const __m128d pairs[] = {_mm_castsi128_pd(_mm_unpacklo_epi32(low, high)),
                               _mm_castsi128_pd(_mm_unpackhi_epi32(low, high))};
      STRIDER_UNROLL
      for (int j = 0; j < 4; ++j) {
        if (i + j < kCount) store(i + j, pairs[j / 2][j % 2]);
      }
    }
  }

 private:
  // Counted from the least value of the type.
  __m256i zero_point_;
  __m256i min_;
  __m256i flip_;
};

#elif defined(STRIDER_HAS_AVX512_INTRINSICS)

// Likewise, where narrowing one vector takes two shuffles.
class ByteRounder {
 public:
  ByteRounder() = default;
  STRIDER_INLINE ByteRounder(int32_t zero_point, int32_t min, int32_t max)
      : zero_point_(
            _mm512_set1_epi16(static_cast<int16_t>(zero_point + 255 - max))),
        min_(_mm512_set1_epi8(static_cast<char>(min + 255 - max))),
        flip_(_mm512_set1_epi8(static_cast<char>(255 - max))) {}

  template <int kCount, typename Store>
  STRIDER_INLINE void Round(const F32 (&x)[kCount], Store store) const {
    const I32 order = LaneNumbers() % 4 * 4 + LaneNumbers() / 4;
    const auto pair = [&](int i) STRIDER_INLINE_LAMBDA {
      const auto rounded = [&](int j) STRIDER_INLINE_LAMBDA {
        return Raw(RoundToInt(Min(x[j < kCount ? j : i], Splat(256.0F))));
      };
      return _mm512_adds_epi16(_mm512_packs_epi32(rounded(i), rounded(i + 1)),
                               zero_point_);
    };
    STRIDER_UNROLL
    for (int i = 0; i < kCount; i += 4) {
      const __m512i mixed =
          flip_ ^
          _mm512_max_epu8(min_, _mm512_packus_epi16(
                                    pair(i), pair(i + 2 < kCount ? i + 2 : i)));
      const __m512i bytes = Raw(Permute(Lanes(mixed), order));
      store(i, _mm512_castsi512_si128(bytes));
      if (i + 1 < kCount) store(i + 1, _mm512_extracti32x4_epi32(bytes, 1));
      if (i + 2 < kCount) store(i + 2, _mm512_extracti32x4_epi32(bytes, 2));
      if (i + 3 < kCount) store(i + 3, _mm512_extracti32x4_epi32(bytes, 3));
    }
  }

 private:
  __m512i zero_point_;
  __m512i min_;
  __m512i flip_;
};

#else

class ByteRounder {
 public:
  ByteRounder() = default;
  STRIDER_INLINE ByteRounder(int32_t zero_point, int32_t min, int32_t max)
      : zero_point_(Splat(zero_point)),
        low_(ToFloat(min - zero_point_)),
        high_(ToFloat(max - zero_point_)) {}

  template <int kCount, typename Store>
  STRIDER_INLINE void Round(const F32 (&x)[kCount], Store store) const {
    I32 rounded[kCount];
    STRIDER_UNROLL
    for (int i = 0; i < kCount; ++i)
      rounded[i] = InRegister(RoundToInt(Min(Max(x[i], low_), high_)));
    STRIDER_UNROLL
    for (int i = 0; i < kCount; ++i) {
      struct {
        uint8_t lanes[kLanes];
      } bytes;
      StoreBytes(bytes.lanes, rounded[i] + zero_point_);
      store(i, bytes);
    }
  }

 private:
  I32 zero_point_;
  F32 low_;
  F32 high_;
};

#endif

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_QUANT_CPU_BYTE_ROUNDER_H_
