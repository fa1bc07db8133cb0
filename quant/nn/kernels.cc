#include "strider/quant/nn/kernels.h"

#include "strider/core/simd/simd.h"
#include "strider/quant/cpu/divider.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

using int8::Coding;
using int8::SumArgs;
using int8::WindowArgs;

constexpr int kBytes = sizeof(I32);

STRIDER_INLINE U32 FlipEachByte(U32 bytes, const Coding& coding) {
  return bytes ^ (static_cast<uint32_t>(coding.flip) * 0x01010101U);
}

// A vector of bytes, by their place in a lane. Taking those apart with shifts
// is cheaper than widening and narrowing across lanes.
struct Reals {
  F32 of_byte[4];
};

STRIDER_INLINE Reals RealsOf(U32 bytes, const Coding& coding) {
  bytes = FlipEachByte(bytes, coding);
  Reals reals;
  STRIDER_UNROLL
  for (int i = 0; i < 4; ++i) {
    const auto byte = reinterpret_cast<I32>((bytes >> 8 * i) & 0xFFU);
    reals.of_byte[i] = ToFloat(byte - coding.zero_point) * coding.scale;
  }
  return reals;
}

// The bounds and `steps` count from the zero point.
STRIDER_INLINE U32 BytesOf(const Reals& steps, int32_t low, int32_t high,
                           const Coding& coding) {
  // Adding is like setting bytes, since each ends up from 0 to 255.
  U32 bytes = U32{} + static_cast<uint32_t>(coding.zero_point) * 0x01010101U;
  STRIDER_UNROLL
  for (int i = 0; i < 4; ++i) {
    const F32 bounded =
        Min(Max(steps.of_byte[i], ToFloat(Splat(low))), ToFloat(Splat(high)));
    bytes += reinterpret_cast<U32>(RoundToInt(bounded)) << 8 * i;
  }
  return FlipEachByte(bytes, coding);
}

enum class Terms { kOne, kSum, kProduct };

template <Terms kTerms>
STRIDER_INLINE U32 SumOf(const SumArgs& args, const Divider& divider, U32 a,
                         const Reals& b) {
  Reals reals = RealsOf(a, args.a_coding);
  STRIDER_UNROLL
  for (int i = 0; i < 4; ++i) {
    if (kTerms == Terms::kSum) reals.of_byte[i] += b.of_byte[i];
    if (kTerms == Terms::kProduct) reals.of_byte[i] *= b.of_byte[i];
  }
  divider.Divide(reals.of_byte);
  return BytesOf(reals, args.low, args.high, args.output_coding);
}

template <Terms kTerms>
void SumTerms(const SumArgs args) {
  constexpr bool kTwoTerms = kTerms != Terms::kOne;
  const Divider divider(args.output_coding.scale);
  const auto sum_of = [&](U32 a, U32 b) STRIDER_INLINE_LAMBDA {
    return SumOf<kTerms>(args, divider, a, RealsOf(b, args.b_coding));
  };
  int64_t i = 0;
  for (; i + kBytes <= args.count; i += kBytes) {
    const U32 b = kTwoTerms ? LoadAs<U32>(args.b + i) : U32{};
    Store(args.output + i, sum_of(LoadAs<U32>(args.a + i), b));
  }
  if (i == args.count) return;
  U32 a = {};
  U32 b = {};
  __builtin_memcpy(&a, args.a + i, args.count - i);
  if (kTwoTerms) __builtin_memcpy(&b, args.b + i, args.count - i);
  const U32 sum = sum_of(a, b);
  __builtin_memcpy(args.output + i, &sum, args.count - i);
}

void Sum(const SumArgs& args) {
  args.b != nullptr ? SumTerms<Terms::kSum>(args) : SumTerms<Terms::kOne>(args);
}

void Product(const SumArgs& args) { SumTerms<Terms::kProduct>(args); }

// Goes down the runs before it goes along them, so that each vector of `b` is
// turned into reals once.
void Gate(const SumArgs& given, int64_t runs) {
  const SumArgs args = given;
  const Divider divider(args.output_coding.scale);
  for (int64_t first = 0; first < args.count; first += kBytes) {
    const Reals b = RealsOf(LoadAs<U32>(args.b + first), args.b_coding);
    for (int64_t i = first; i < runs * args.count; i += args.count) {
      Store(args.output + i,
            SumOf<Terms::kProduct>(args, divider, LoadAs<U32>(args.a + i), b));
    }
  }
}

void LookUp(const uint8_t* table, const uint8_t* from, uint8_t* to,
            int64_t count) {
  int64_t i = 0;
#ifdef STRIDER_HAS_AVX512_INTRINSICS
  // Four registers hold the table, as pairs of entries. Each 16 bits of the
  // result have an entry in their low byte.
  const auto entries = [parts = reinterpret_cast<const char*>(table)](
                           U16 index) STRIDER_INLINE_LAMBDA {
    const auto half = [&](int64_t first) STRIDER_INLINE_LAMBDA {
      return reinterpret_cast<U16>(
          _mm512_permutex2var_epi16(_mm512_loadu_si512(parts + first),
                                    reinterpret_cast<__m512i>(index >> 1),
                                    _mm512_loadu_si512(parts + first + 64)));
    };
    const U16 pairs = index < 128 ? half(0) : half(128);
    return (index & 1) != 0 ? pairs >> 8 : pairs & 0xFF;
  };
  for (; i + kBytes <= count; i += kBytes) {
    const auto bytes = LoadAs<U16>(from + i);
    Store(to + i, entries(bytes & 0xFF) | entries(bytes >> 8) << 8);
  }
#endif
#pragma GCC unroll 4
  for (; i < count; ++i) to[i] = table[from[i]];
}

// With the widest vectors that the channels fill. The last overlaps its
// neighbour.
template <int kWidth>
void Maximum(const WindowArgs& given) {
  if constexpr (kWidth > 1) {
    if (given.channels < kWidth) return Maximum<kWidth / 2>(given);
  }
  // NOLINTNEXTLINE(modernize-use-using): gcc drops the attribute from `using`.
  typedef uint8_t Bytes __attribute__((vector_size(kWidth)));
  const WindowArgs args = given;
  const auto flip = static_cast<uint8_t>(args.input_coding.flip);
  for (int64_t next = 0; next < args.channels; next += kWidth) {
    const int64_t channel = Min(next, args.channels - kWidth);
    Bytes most = {};
    for (int64_t row = 0; row < args.rows; ++row) {
      const uint8_t* taps = args.corner + row * args.row_step + channel;
      for (int64_t column = 0; column < args.columns; ++column) {
        Bytes tap;
        __builtin_memcpy(&tap, taps + column * args.column_step, kWidth);
        tap ^= flip;
        most = tap > most ? tap : most;
      }
    }
    most ^= flip;
    __builtin_memcpy(args.output + channel, &most, kWidth);
  }
}

// The mean, in the output's steps, of a window with these sums of its bytes.
STRIDER_INLINE F32 MeanSteps(const WindowArgs& args, I32 sums) {
  const Coding& from = args.input_coding;
  sums -= static_cast<int32_t>(from.zero_point * args.rows * args.columns);
  return ToFloat(sums) * (from.scale / args.output_coding.scale) / args.divisor;
}

// Of a whole vector of bytes, which are added in 16 bits for as long as that is
// exact.
STRIDER_INLINE void AverageBytes(const WindowArgs& args, int64_t channel) {
  constexpr int kMostHeld = 0xFFFF / 0xFF;
  I32 sums[4] = {};
  U16 halves[2] = {};
  int held = 0;
  const auto widen = [&]() STRIDER_INLINE_LAMBDA {
    STRIDER_UNROLL
    for (int i = 0; i < 2; ++i) {
      const auto pairs = reinterpret_cast<U32>(halves[i]);
      sums[i] += reinterpret_cast<I32>(pairs & 0xFFFFU);
      sums[i + 2] += reinterpret_cast<I32>(pairs >> 16);
      halves[i] = U16{};
    }
    held = 0;
  };
  for (int64_t row = 0; row < args.rows; ++row) {
    const uint8_t* taps = args.corner + row * args.row_step + channel;
    for (int64_t column = 0; column < args.columns; ++column) {
      const auto bytes = reinterpret_cast<U16>(FlipEachByte(
          LoadAs<U32>(taps + column * args.column_step), args.input_coding));
      halves[0] += bytes & 0xFF;
      halves[1] += bytes >> 8;
      if (++held == kMostHeld) [[unlikely]]
        widen();
    }
  }
  widen();
  Reals steps;
  STRIDER_UNROLL
  for (int i = 0; i < 4; ++i) steps.of_byte[i] = MeanSteps(args, sums[i]);
  const Coding& to = args.output_coding;
  Store(args.output + channel,
        BytesOf(steps, -to.zero_point, 255 - to.zero_point, to));
}

// Of kLanes channels, or else of one.
template <bool kVector>
STRIDER_INLINE void AverageChannels(const WindowArgs& args, int64_t channel) {
  const Coding& from = args.input_coding;
  const Coding& to = args.output_coding;
  I32 sum = {};
  for (int64_t row = 0; row < args.rows; ++row) {
    const uint8_t* taps = args.corner + row * args.row_step + channel;
    for (int64_t column = 0; column < args.columns; ++column) {
      const uint8_t* tap = taps + column * args.column_step;
      sum += (kVector ? LoadBytes(tap) : Splat(int32_t{*tap})) ^ from.flip;
    }
  }
  const F32 steps = MeanSteps(args, sum);
  const F32 low = ToFloat(Splat(-to.zero_point));
  const I32 bytes =
      (RoundToInt(Min(Max(steps, low), low + 255)) + to.zero_point) ^ to.flip;
  if (kVector) return StoreBytes(args.output + channel, bytes);
  args.output[channel] = static_cast<uint8_t>(bytes[0]);
}

void Average(const WindowArgs& given) {
  const WindowArgs args = given;
  int64_t c = 0;
  // The last vector overlaps its neighbour.
  for (; args.channels >= kBytes && c < args.channels; c += kBytes)
    AverageBytes(args, Min(c, args.channels - kBytes));
  for (; c + kLanes <= args.channels; c += kLanes) {
    AverageChannels<true>(args, c);
  }
  for (; c < args.channels; ++c) AverageChannels<false>(args, c);
}

constexpr int8::Kernels kKernels = {Sum,    Product,         Gate,
                                    LookUp, Maximum<kBytes>, Average};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(int8::Kernels, kKernels);
