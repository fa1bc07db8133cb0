// Runs a program on a GPU. Shapes, costs, fusion and the plan stay the CPU's;
// each step's kernel comes from a table of the GPU's own operators. Without the
// CUDA backend no context has a GPU, and no_lowering.cc stands in.

#ifndef STRIDER_MODEL_CUDA_LOWERING_H_
#define STRIDER_MODEL_CUDA_LOWERING_H_

#include "absl/status/status.h"
#include "strider/model/analysis/analysis.h"
#include "strider/model/passes/program.h"

namespace strider::model {

// Gives every step its kernel for a GPU. Those from `first_copy` on are the
// planner's copies. Fails, naming them all, if the GPU lacks operators. The
// analysis must live until the kernels are made.
absl::Status LowerToGpu(const Analysis& analysis, size_t first_copy,
                        Program& program);

}  // namespace strider::model

#endif  // STRIDER_MODEL_CUDA_LOWERING_H_
