// Cuts a scheme's work into the tasks that threads take. That never changes the
// order of a sum, so it may follow the thread count.

#ifndef STRIDER_OPS_CPU_BILINEAR_TASKS_H_
#define STRIDER_OPS_CPU_BILINEAR_TASKS_H_

#include <cstdint>

#include "strider/ops/cpu/bilinear/filter.h"
#include "strider/ops/cpu/range.h"

namespace strider::internal {

// Some cells, and either some groups or some panels of one group.
struct BilinearTask {
  Range cells;
  Range groups;
  Range panels;
};

struct BilinearTasks {
  BilinearTasks(int64_t group_count, const BilinearFilter& packed,
                int64_t cell_count, int threads);

  int64_t size() const { return cells.parts * groups.parts * panels.parts; }

  // Neighbours share their points, or else their pixels.
  BilinearTask operator[](int64_t index) const {
    return {cells[index / panels.parts / groups.parts],
            groups[index / panels.parts % groups.parts],
            panels[index % panels.parts]};
  }

  Split cells;
  Split groups;
  Split panels;
  // Products are transformed back once they have this many vectors.
  int64_t block_vectors;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_BILINEAR_TASKS_H_
