// Pooling with a channel in each lane.

#include "strider/core/simd/simd.h"
#include "strider/ops/nn/cpu/kernels.h"
#include "strider/ops/nn/cpu/strided.h"
#include "strider/ops/nn/cpu/vector_math.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

using internal::PoolArgs;
using internal::PoolWindow;

// kVectors of one pixel's channels, from `channel` on. Unless kDense, they may
// be strided, and a vector holds `count` of them.
template <bool kMax, int kVectors, bool kDense>
STRIDER_INLINE void PoolChannels(const PoolArgs& args, int64_t pixel,
                                 int64_t channel, int64_t count, F32 scale) {
  const int64_t from_step = kDense ? 1 : args.input_channel_step;
  const int64_t to_step = kDense ? 1 : args.output_channel_step;
  const PoolWindow x = args.x[pixel];
  const float* corner =
      args.input + args.y.offset + x.offset + channel * from_step;
  F32 results[kVectors];
  STRIDER_UNROLL
  for (F32& result : results) result = Splat(kMax ? -kInfinity : 0.0F);
  for (int64_t row = 0; row < args.y.taps; ++row) {
    for (int64_t column = 0; column < x.taps; ++column) {
      const float* tap =
          corner + row * args.tap_step_y + column * args.tap_step_x;
      STRIDER_UNROLL
      for (int64_t v = 0; v < kVectors; ++v) {
        const F32 value =
            InRegister(LoadStrided(tap + v * kLanes, from_step, count));
        results[v] = kMax ? MaxOrNan(value, results[v]) : results[v] + value;
      }
    }
  }
  float* to = args.output + pixel * args.output_pixel_step + channel * to_step;
  STRIDER_UNROLL
  for (int64_t v = 0; v < kVectors; ++v) {
    StoreStrided(to + v * kLanes, to_step, count,
                 kMax ? results[v] : results[v] * scale);
  }
}

template <bool kMax>
void Pool(const PoolArgs& given) {
  const PoolArgs args = given;
  const auto scale_of = [&](int64_t pixel) {
    return Splat(1.0F / Max(1, args.y.counted * args.x[pixel].counted));
  };
  if (args.input_channel_step != 1 || args.output_channel_step != 1) {
    // Finishing a few planes at a time keeps their rows in the cache.
    for (int64_t c = 0; c < args.channels; c += kLanes) {
      for (int64_t pixel = 0; pixel < args.pixels; ++pixel) {
        PoolChannels<kMax, 1, false>(
            args, pixel, c, Min(kLanes, args.channels - c), scale_of(pixel));
      }
    }
    return;
  }
  for (int64_t pixel = 0; pixel < args.pixels; ++pixel) {
    const F32 scale = scale_of(pixel);
    int64_t c = 0;
    for (; c + 8 * kLanes <= args.channels; c += 8 * kLanes) {
      PoolChannels<kMax, 8, true>(args, pixel, c, kLanes, scale);
    }
    for (; c + 3 * kLanes <= args.channels; c += 3 * kLanes) {
      PoolChannels<kMax, 3, true>(args, pixel, c, kLanes, scale);
    }
    for (; c < args.channels; c += kLanes) {
      PoolChannels<kMax, 1, true>(args, pixel, c,
                                  Min(kLanes, args.channels - c), scale);
    }
  }
}

constexpr internal::PoolKernels kKernels = {.max = Pool<true>,
                                            .average = Pool<false>};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::PoolKernels, kKernels);
