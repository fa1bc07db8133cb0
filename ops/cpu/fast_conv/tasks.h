// Cuts a scheme's work into the tasks that threads take. That never changes the
// order of a sum, so it may follow the thread count.

#ifndef STRIDER_OPS_CPU_FAST_CONV_TASKS_H_
#define STRIDER_OPS_CPU_FAST_CONV_TASKS_H_

#include <cstdint>

#include "strider/ops/cpu/fast_conv/filter.h"
#include "strider/ops/cpu/range.h"

namespace strider::internal {

// Some tiles, and either some groups or some panels of one group.
struct FastConvTask {
  Range tiles;
  Range groups;
  Range panels;
};

struct FastConvTasks {
  FastConvTasks(const ConvFilter& filter, const FastConvFilter& packed,
                int64_t tile_count, int threads);

  int64_t size() const { return tiles.parts * groups.parts * panels.parts; }

  // Neighbours share their transformed inputs, or else their pixels.
  FastConvTask operator[](int64_t index) const {
    return {tiles[index / panels.parts / groups.parts],
            groups[index / panels.parts % groups.parts],
            panels[index % panels.parts]};
  }

  Split tiles;
  Split groups;
  Split panels;
  // Products are transformed back once they have this many vectors.
  int64_t block_vectors;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_FAST_CONV_TASKS_H_
