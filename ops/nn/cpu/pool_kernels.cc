// Pooling with a channel in each lane, or else a pixel where those are
// adjacent.

#include <utility>

#include "strider/core/simd/simd.h"
#include "strider/ops/nn/cpu/kernels.h"
#include "strider/ops/nn/cpu/strided.h"
#include "strider/ops/nn/cpu/vector_math.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

using internal::PoolArgs;
using internal::PoolWindow;

// What a window's taps are gathered in.
struct Largest {
  void Add(F32 x) { value = MaxOrNan(x, value); }
  F32 Result(F32 /*scale*/) const { return value; }

  F32 value = Splat(-kInfinity);
};

struct Sum {
  void Add(F32 x) { value += x; }
  F32 Result(F32 scale) const { return value * scale; }

  F32 value = {};
};

// For windows so large that a float32 sum would drift.
constexpr int64_t kMostShortTaps = 256;
struct LongSum {
  using F64 = double __attribute__((vector_size(2 * sizeof(F32))));

  void Add(F32 x) { value += __builtin_convertvector(x, F64); }
  F32 Result(F32 scale) const {
    return __builtin_convertvector(value, F32) * scale;
  }

  F64 value = {};
};

STRIDER_INLINE F32 ScaleOf(const PoolArgs& args, int64_t pixel) {
  return Splat(1.0F / Max(1, args.y.counted * args.x[pixel].counted));
}

// Pools kVectors with the window of `pixel`. read(tap, v) loads vector v from
// where the first has its tap, and write(to, total) stores it.
template <typename Total, int kVectors, typename Read, typename Write>
STRIDER_INLINE void PoolVectors(const PoolArgs& args, int64_t pixel,
                                int64_t channel, Read read, Write write) {
  const PoolWindow x = args.x[pixel];
  const float* corner =
      args.input + args.y.offset + x.offset + channel * args.input_channel_step;
  Total totals[kVectors];
  for (int64_t row = 0; row < args.y.taps; ++row) {
    for (int64_t column = 0; column < x.taps; ++column) {
      const float* tap =
          corner + row * args.tap_step_y + column * args.tap_step_x;
      STRIDER_UNROLL
      for (int64_t v = 0; v < kVectors; ++v) {
        totals[v].Add(InRegister(read(tap, v)));
      }
    }
  }
  float* to = args.output + pixel * args.output_pixel_step +
              channel * args.output_channel_step;
  STRIDER_UNROLL
  for (int64_t v = 0; v < kVectors; ++v) write(to + v * kLanes, totals[v]);
}

// kVectors of one pixel's channels, from `channel` on. Unless kDense, they may
// be strided, and a vector holds `count` of them.
template <typename Total, int kVectors, bool kDense>
STRIDER_INLINE void PoolChannels(const PoolArgs& args, int64_t pixel,
                                 int64_t channel, int64_t count, F32 scale) {
  PoolVectors<Total, kVectors>(
      args, pixel, channel,
      [&](const float* tap, int64_t v) {
        return LoadStrided(tap + v * kLanes,
                           kDense ? 1 : args.input_channel_step, count);
      },
      [&](float* to, const Total& total) {
        StoreStrided(to, kDense ? 1 : args.output_channel_step, count,
                     total.Result(scale));
      });
}

// Finishing a few planes at a time keeps their rows in the cache.
template <typename Total>
void PoolAnyChannels(const PoolArgs& args, int64_t begin, int64_t end) {
  for (int64_t c = 0; c < args.channels; c += kLanes) {
    for (int64_t pixel = begin; pixel < end; ++pixel) {
      PoolChannels<Total, 1, false>(
          args, pixel, c, Min(kLanes, args.channels - c), ScaleOf(args, pixel));
    }
  }
}

// Every other float. It reads nothing after the last.
template <int... kLane>
STRIDER_INLINE F32 LoadEvens(const float* from,
                             std::integer_sequence<int, kLane...>) {
  return __builtin_shufflevector(Load(from), Load(from + kLanes - 1),
                                 (2 * kLane + (2 * kLane >= kLanes))...);
}

// The regular pixels, if they fill a vector. The last overlaps its neighbour.
template <typename Total, int kStride>
void PoolPixels(const PoolArgs& args) {
  const F32 scale = ScaleOf(args, args.regular_begin);
  for (int64_t c = 0; c < args.channels; ++c) {
    for (int64_t i = args.regular_begin; i < args.regular_end; i += kLanes) {
      PoolVectors<Total, 1>(
          args, Min(i, args.regular_end - kLanes), c,
          [](const float* tap, int64_t /*v*/) {
            if constexpr (kStride == 1) return Load(tap);
            return LoadEvens(tap, std::make_integer_sequence<int, kLanes>());
          },
          [&](float* to, const Total& total) {
            Store(to, total.Result(scale));
          });
    }
  }
}

template <typename Total>
[[gnu::flatten]] void Pool(const PoolArgs& given) {
  const PoolArgs args = given;
  if (args.regular_end - args.regular_begin >= kLanes && args.stride <= 2) {
    args.stride == 1 ? PoolPixels<Total, 1>(args) : PoolPixels<Total, 2>(args);
    PoolAnyChannels<Total>(args, 0, args.regular_begin);
    return PoolAnyChannels<Total>(args, args.regular_end, args.pixels);
  }
  if (args.input_channel_step != 1 || args.output_channel_step != 1) {
    return PoolAnyChannels<Total>(args, 0, args.pixels);
  }
  for (int64_t pixel = 0; pixel < args.pixels; ++pixel) {
    const F32 scale = ScaleOf(args, pixel);
    int64_t c = 0;
    for (; c + 8 * kLanes <= args.channels; c += 8 * kLanes) {
      PoolChannels<Total, 8, true>(args, pixel, c, kLanes, scale);
    }
    for (; c + 3 * kLanes <= args.channels; c += 3 * kLanes) {
      PoolChannels<Total, 3, true>(args, pixel, c, kLanes, scale);
    }
    for (; c < args.channels; c += kLanes) {
      PoolChannels<Total, 1, true>(args, pixel, c,
                                   Min(kLanes, args.channels - c), scale);
    }
  }
}

void Average(const PoolArgs& args) {
  if (args.y.taps * args.most_taps_x <= kMostShortTaps) return Pool<Sum>(args);
  PoolAnyChannels<LongSum>(args, 0, args.pixels);
}

constexpr internal::PoolKernels kKernels = {.max = Pool<Largest>,
                                            .average = Average};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::PoolKernels, kKernels);
