// Spreads the element-wise and the reducing kernels over a context's threads.
// The arguments have been checked. `name` is a literal, shown in traces.

#ifndef STRIDER_OPS_NN_CPU_DRIVERS_H_
#define STRIDER_OPS_NN_CPU_DRIVERS_H_

#include <cstdint>

#include "absl/status/status.h"
#include "strider/core/context.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/ops/nn/cpu/kernels.h"
#include "strider/ops/nn/cpu/loop_nest.h"

namespace strider::internal {

absl::Status RunMap(Context& context, const char* name, MapKernel kernel,
                    const MapArgs& args, LoopNest loops);

// The loops that `grouped` names run within a group, and the others over the
// groups. Fills in the loops of `args`.
absl::Status RunGroups(Context& context, const char* name, GroupKernel kernel,
                       GroupArgs args, const LoopNest& loops,
                       const AxisSet& grouped);

// Copies operand 1 to operand 0, which starts at `to`.
absl::Status RunCopy(Context& context, const char* name, int64_t element_size,
                     const void* from, void* to, LoopNest loops);

// One block of such a copy.
void CopyBlock(int64_t element_size, const void* from, void* to,
               const Block& block);

}  // namespace strider::internal

#endif  // STRIDER_OPS_NN_CPU_DRIVERS_H_
