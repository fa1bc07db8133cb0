// The passes that let one kernel do the work of several layers.

#ifndef STRIDER_MODEL_PASSES_FUSION_H_
#define STRIDER_MODEL_PASSES_FUSION_H_

#include "strider/model/passes/program.h"

namespace strider::model {

// Runs on int8 kernels what stands between DequantizeLinear and QuantizeLinear
// nodes. It must come first.
void FuseQuantized(const Analysis& analysis, Program& program);

// Finds what exporters spell out in several nodes: SiLU, hard swish, GELU and
// the channel shuffle.
void FuseIdioms(const Analysis& analysis, Program& program);

// Moves a batch norm, a bias, a residual add and a ReLU or clip, in that order,
// into the convolution or other kernel that they follow.
void FuseEpilogues(const Analysis& analysis, Program& program);

}  // namespace strider::model

#endif  // STRIDER_MODEL_PASSES_FUSION_H_
