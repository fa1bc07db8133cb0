// The min/max observers' kernels. The first reads the batch, once, and leaves a
// few tallies for each channel; the second folds those into the state.

#ifndef STRIDER_OBSERVERS_CUDA_KERNELS_H_
#define STRIDER_OBSERVERS_CUDA_KERNELS_H_

#include <cmath>
#include <cstdint>

#include "strider/core/cuda/kernel.h"
#include "strider/observers/range_update.h"

namespace strider::cuda {

// For ReduceByLane().
struct Tally {
  struct Range {
    float min;
    float max;
  };

  STRIDER_DEVICE static Tally Empty() { return {{INFINITY, -INFINITY}, 0, 0}; }

  STRIDER_DEVICE void Add(float value) {
    if (std::isfinite(value)) {
      range = Union(range, Range{value, value});
    } else {
      ++(std::isnan(value) ? nan : inf);
    }
  }
  STRIDER_DEVICE void Add(const Tally& other) {
    range = Union(range, other.range);
    nan += other.nan;
    inf += other.inf;
  }

  Range range;
  int64_t nan;
  int64_t inf;
};

// The batch is {outer, channels, inner} packets of kWidth floats, which one
// instruction loads. Each part of each channel is a total, and
// those of a part are rounded up to whole rows of lanes.
template <int kWidth>
struct ScanKernel {
  struct alignas(kWidth * sizeof(float)) Packet {
    float values[kWidth];
  };

  template <typename Block>
  STRIDER_DEVICE void Run(Block& block) const {
    const int64_t rows = kBlockThreads / lanes;
    const int64_t padded = (channels + lanes - 1) / lanes * lanes;
    ReduceByLane<Tally>(
        block, lanes, parts * padded,
        [&](int64_t i, int row) {
          return i % padded < channels
                     ? Scan(block, i % padded, i / padded * rows + row,
                            parts * rows)
                     : Tally::Empty();
        },
        [&](int64_t i, int row, const Tally& total) {
          if (row == 0 && i % padded < channels)
            block.Store(partials + i / padded * channels + i % padded, total);
        });
  }

  // Every `step`th packet of the channel. Carrying spares the loop a division.
  template <typename Block>
  STRIDER_DEVICE Tally Scan(Block& block, int64_t channel, int64_t first,
                            int64_t step) const {
    const int64_t outer_step = step / inner;
    const int64_t inner_step = step % inner;
    Tally tally = Tally::Empty();
    for (int64_t o = first / inner, i = first % inner; o < outer;) {
      const Packet packet =
          block.Load(batch + (o * channels + channel) * inner + i);
      for (const float value : packet.values) tally.Add(value);
      o += outer_step;
      i += inner_step;
      if (i >= inner) {
        i -= inner;
        ++o;
      }
    }
    return tally;
  }

  const Packet* batch;
  int64_t outer;
  int64_t channels;
  int64_t inner;
  int lanes;
  int64_t parts;
  Tally* partials;  // {parts, channels}
};

struct FoldKernel {
  template <typename Block>
  STRIDER_DEVICE void Run(Block& block) const {
    ReduceByLane<Tally>(
        block, lanes, channels,
        [&](int64_t channel, int row) {
          Tally tally = Tally::Empty();
          for (int64_t p = row; p < parts; p += kBlockThreads / lanes) {
            tally.Add(block.Load(partials + p * channels + channel));
          }
          return tally;
        },
        [&](int64_t channel, int row, const Tally& batch) {
          if (row != 0) return;
          const Tally before =
              is_first ? Tally::Empty() : block.Load(state + channel);
          block.Store(state + channel, Updated(before, batch));
        });
  }

  STRIDER_DEVICE Tally Updated(const Tally& before, const Tally& batch) const {
    // Adding 0 turns -0 into 0, or the order of threads would pick the sign.
    const Tally::Range seen = {batch.range.min + 0.0F, batch.range.max + 0.0F};
    return {moving_average ? MovingAverage(before.range, seen, weight)
                           : Union(before.range, seen),
            before.nan + batch.nan, before.inf + batch.inf};
  }

  const Tally* partials;
  int64_t parts;
  int64_t channels;
  int lanes;
  bool is_first;  // Then the state holds garbage.
  bool moving_average;
  float weight;
  Tally* state;  // By channel.
};

}  // namespace strider::cuda

#endif  // STRIDER_OBSERVERS_CUDA_KERNELS_H_
