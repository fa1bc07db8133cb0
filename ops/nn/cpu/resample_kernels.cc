// The passes of resample.cc. No product is fused with a sum, so that every
// instruction set gives the same bits.

#include "strider/core/simd/simd.h"
#include "strider/ops/nn/cpu/kernels.h"
#include "strider/ops/nn/cpu/strided.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

using internal::BlendArgs;
using internal::ByteCoding;
using internal::PickArgs;
using internal::StretchArgs;
using internal::Taps;

static_assert(kLanes <= internal::kMostLanes);

// Lane i of the result is lane lanes[i] % kLanes of `v`.
STRIDER_INLINE F32 Shuffle(F32 v, I32 lanes) {
#ifdef __clang__
  F32 result = {};
  lanes &= kLanes - 1;
  for (int i = 0; i < kLanes; ++i) result[i] = v[lanes[i]];
  return result;
#else
  return __builtin_shuffle(v, lanes);
#endif
}

// Whether one vector of inputs holds the first taps of `count` outputs.
STRIDER_INLINE bool WithinAVector(const int32_t* first, int64_t count) {
  const int32_t reach = first[count - 1] - first[0];
  return reach >= 0 && reach < kLanes;
}

STRIDER_INLINE F32 Read(const float* from, int64_t count, ByteCoding) {
  return LoadStrided(from, 1, count);
}

STRIDER_INLINE F32 Read(const uint8_t* from, int64_t count, ByteCoding coding) {
  I32 bytes = {};
  if (count == kLanes) {
    bytes = LoadBytes(from);
  } else {
    for (int i = 0; i < count; ++i) bytes[i] = from[i];
  }
  return ToFloat((bytes ^ coding.flip) - coding.zero_point);
}

// Of term(k) for each tap. An antialiasing filter may have so many that one
// running sum would drift.
template <typename Term>
STRIDER_INLINE F32 SumOfTaps(int64_t taps, Term term) {
  constexpr int64_t kPart = 1024;
  F32 sum = {};
  for (int64_t first = 0; first < taps; first += kPart) {
    F32 part = {};
    for (int64_t k = first; k < Min(taps, first + kPart); ++k) part += term(k);
    sum = first == 0 ? part : sum + part;
  }
  return sum;
}

// Calls `body` with a function from read(tap) to the weighted sum of output i's
// taps. Linear's two weights stay in registers.
template <typename Body>
STRIDER_INLINE void WithSum(const Taps& taps, int64_t i, float factor,
                            Body body) {
  const float* weights = taps.weights + i;
  const int64_t step = taps.weight_step;
  if (taps.taps == 2 && weights[0] != 0 && weights[step] != 0) {
    const F32 a = Splat(weights[0] * factor);
    const F32 b = Splat(weights[step] * factor);
    return body([=](auto read) { return read(0) * a + read(1) * b; });
  }
  body([=, count = taps.taps](auto read) {
    return SumOfTaps(count, [&](int64_t k) {
      return weights[k * step] != 0 ? read(k) * (weights[k * step] * factor)
                                    : F32{};
    });
  });
}

template <typename Element>
[[gnu::flatten]] void Blend(const BlendArgs& given) {
  const BlendArgs args = given;
  for (int64_t row = 0; row < args.y.count; ++row) {
    const Element* from = static_cast<const Element*>(args.input) +
                          args.y.first[row] * args.row_step;
    float* to = args.output + row * args.length;
    WithSum(args.y, row, args.weight, [&](auto sum) {
      const auto blend = [&](int64_t i, int64_t count) {
        F32 v = sum([&](int64_t k) {
          return Read(from + k * args.row_step + i, count, args.coding);
        });
        if (args.adds) v += LoadStrided(to + i, 1, count);
        StoreStrided(to + i, 1, count, v);
      };
      int64_t i = 0;
      for (; i + kLanes <= args.length; i += kLanes) blend(i, kLanes);
      if (i < args.length) blend(i, args.length - i);
    });
  }
}

// With a channel in each lane. A pixel's last vector runs on into the next
// pixel, which is written later.
void StretchPixels(const StretchArgs args) {
  const int64_t channels = args.channels;
  for (int64_t row = 0; row < args.rows; ++row) {
    float* to = args.output + row * args.output_row_step;
    float* const end = to + args.x.count * channels;
    for (int64_t i = 0; i < args.x.count; ++i, to += channels) {
      const float* from = args.input + row * args.input_row_step +
                          (args.x.first[i] - args.first_pixel) * channels;
      WithSum(args.x, i, 1, [&](auto sum) {
        const auto at = [&](int64_t c) {
          return sum([&](int64_t k) { return Load(from + k * channels + c); });
        };
        const int64_t whole = Min(channels, end - to - (kLanes - 1));
        int64_t c = 0;
        for (; c < whole; c += kLanes) Store(to + c, at(c));
        if (c < channels) StoreFirst(to + c, at(c), channels - c);
      });
    }
  }
}

// With a pixel in each lane. A column of vectors shares its taps. kTaps is
// their number, or 0 for any.
template <int kTaps>
void StretchElements(const StretchArgs args) {
  const int64_t taps = kTaps != 0 ? kTaps : args.x.taps;
  for (int64_t i = 0; i < args.x.count; i += kLanes) {
    const int64_t count = Min(kLanes, args.x.count - i);
    const int32_t* first = args.x.first + i;
    const I32 lanes = Load(first) - *first;
    const auto column = [&](auto read) {
      for (int64_t row = 0; row < args.rows; ++row) {
        const float* from = args.input + row * args.input_row_step +
                            (*first - args.first_pixel);
        const F32 sum = SumOfTaps(taps, [&](int64_t k) {
          const F32 weight = Load(args.x.weights + k * args.x.weight_step + i);
          return weight != 0 ? read(from + k) * weight : F32{};
        });
        StoreStrided(args.output + row * args.output_row_step + i, 1, count,
                     sum);
      }
    };
    if (WithinAVector(first, count)) {
      column([&](const float* from) { return Shuffle(Load(from), lanes); });
    } else {
      const I32 offsets = FirstLanes(count) & lanes;
      column([&](const float* from) {
        F32 v = {};
        for (int lane = 0; lane < kLanes; ++lane) v[lane] = from[offsets[lane]];
        return v;
      });
    }
  }
}

[[gnu::flatten]] void Stretch(const StretchArgs& args) {
  if (args.channels > 1) return StretchPixels(args);
  args.x.taps == 2 ? StretchElements<2>(args) : StretchElements<0>(args);
}

void Round(const float* from, int64_t count, float multiplier,
           ByteCoding coding, uint8_t* to) {
  const F32 low = ToFloat(Splat(-coding.zero_point));
  const auto bytes_at = [&](int64_t i) {
    const F32 steps = Min(Max(Load(from + i) * multiplier, low), low + 255);
    return (RoundToInt(steps) + coding.zero_point) ^ coding.flip;
  };
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) StoreBytes(to + i, bytes_at(i));
  if (i == count) return;
  uint8_t last[kLanes];
  StoreBytes(last, bytes_at(i));
  __builtin_memcpy(to + i, last, count - i);
}

// With the widest moves that a pixel fills. The last overlaps its neighbour.
template <int64_t kWidth>
void PickPixels(const PickArgs& given) {
  if constexpr (kWidth > 1) {
    if (given.pixel_bytes < kWidth) return PickPixels<kWidth / 2>(given);
  }
  // NOLINTNEXTLINE(modernize-use-using): gcc drops the attribute from `using`.
  typedef uint8_t Bytes __attribute__((vector_size(kWidth)));
  const PickArgs args = given;
  const int64_t last = args.pixel_bytes - kWidth;
  for (int64_t row = 0; row < args.y.count; ++row) {
    uint8_t* to = args.output + row * args.output_row_bytes;
    if (row > 0 && args.y.first[row] == args.y.first[row - 1]) {
      __builtin_memcpy(to, to - args.output_row_bytes,
                       args.x.count * args.pixel_bytes);
      continue;
    }
    const uint8_t* line = args.input + args.y.first[row] * args.input_row_bytes;
    for (int64_t i = 0; i < args.x.count; ++i, to += args.pixel_bytes) {
      const uint8_t* from = line + args.x.first[i] * args.pixel_bytes;
      const auto move = [&](int64_t at) {
        Bytes bytes;
        __builtin_memcpy(&bytes, from + at, kWidth);
        __builtin_memcpy(to + at, &bytes, kWidth);
      };
      for (int64_t at = 0; at < last; at += kWidth) move(at);
      move(last);
    }
  }
}

void Pick(const PickArgs& given) {
  constexpr int64_t kSize = sizeof(float);
  if (!given.words) return PickPixels<sizeof(F32)>(given);
  // A pixel in each lane, as long as their inputs are close.
  PickArgs args = given;
  while (args.x.count > 0) {
    const int64_t count = Min(kLanes, args.x.count);
    const int32_t* first = args.x.first;
    if (!WithinAVector(first, count)) return PickPixels<kSize>(args);
    const I32 lanes = Load(first) - *first;
    const int64_t readable = Min(kLanes, args.input_row_bytes / kSize - *first);
    for (int64_t row = 0; row < args.y.count; ++row) {
      const uint8_t* from = args.input + *first * kSize +
                            args.y.first[row] * args.input_row_bytes;
      const F32 v =
          LoadStrided(reinterpret_cast<const float*>(from), 1, readable);
      StoreStrided(
          reinterpret_cast<float*>(args.output + row * args.output_row_bytes),
          1, count, Shuffle(v, lanes));
    }
    args.output += count * kSize;
    args.x.first += count;
    args.x.count -= count;
  }
}

constexpr internal::ResampleKernels kKernels = {.blend = Blend<float>,
                                                .blend_bytes = Blend<uint8_t>,
                                                .stretch = Stretch,
                                                .round = Round,
                                                .pick = Pick};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::ResampleKernels, kKernels);
