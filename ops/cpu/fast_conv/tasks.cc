#include "strider/ops/cpu/fast_conv/tasks.h"

#include <algorithm>

#include "strider/core/arithmetic.h"
#include "strider/core/cpu.h"

namespace strider::internal {
namespace {

// Of a grouped layer's input, a task takes about this many channels; of any
// output, a block this many. Both are a few cache lines of each pixel.
constexpr int64_t kTaskChannels = 64;
constexpr int64_t kBlockChannels = 32;

// A task reads all its weights, which calls for many tiles if they are large.
constexpr int64_t kMinRowBlocks = 3;
constexpr int64_t kMaxRowBlocks = 9;

// Of transformed inputs and products. The rest of scratch is under 2 MiB.
constexpr int64_t kMaxTransformedBytes = int64_t{5} << 20;

// With fewer, a thread would wait for its weights.
constexpr int64_t kMinThreadTiles = 2 * kGemmRows;

// Spare tasks even out cores that start late or run slowly.
constexpr int64_t kTasksPerThread = 4;

}  // namespace

FastConvTasks::FastConvTasks(const ConvFilter& filter,
                             const FastConvFilter& packed, int64_t tile_count,
                             int threads)
    : tiles{tile_count}, groups{filter.groups} {
  const ProductShape& shape = packed.shape;
  const int64_t panel = packed.kernels->panel_vectors;
  panels = {CeilDiv(shape.output_vectors, panel)};
  // A transform takes several groups only if their vectors are consecutive.
  groups.parts = filter.z.kernel > 1
                     ? filter.groups
                     : CeilDiv(filter.groups,
                               CeilDiv(kTaskChannels, shape.input_vectors *
                                                          shape.input_lanes));
  const int64_t output_vectors = groups.max_size() * shape.output_vectors;
  block_vectors = std::min(RoundUp(CeilDiv(kBlockChannels, shape.lanes), panel),
                           output_vectors);

  // Each position's vectors are padded by up to two cache lines.
  const int64_t row_block_bytes =
      int64_t{kGemmRows} * packed.scheme->positions() *
      ((groups.max_size() * shape.input_vectors + block_vectors) *
           shape.vector_bytes +
       4 * Buffer::kAlignment);
  const int64_t wanted_bytes =
      std::max(L2CacheBytes() / 2, output_vectors * shape.vector_weight_bytes);
  const int64_t row_blocks = std::min(
      std::clamp(wanted_bytes / row_block_bytes, kMinRowBlocks, kMaxRowBlocks),
      std::max<int64_t>(kMaxTransformedBytes / row_block_bytes, 1));
  tiles.parts = CeilDiv(tile_count, row_blocks * kGemmRows);
  if (threads == 1) return;

  // Threads that share tiles and groups each have to transform them, so those
  // are dealt out evenly first.
  const auto few = [&] { return size() < kTasksPerThread * threads; };
  while (few() && groups.Double()) {
  }
  while (few() && size() % threads != 0 &&
         tile_count / (tiles.parts + 1) >= kMinThreadTiles)
    ++tiles.parts;
  while (few() &&
         (size() % threads != 0 ||
          panels.max_size() >= 2 * block_vectors / panel) &&
         panels.Double()) {
  }
}

}  // namespace strider::internal
