// The passes that let one kernel do the work of several layers. Each is a
// function from program to program.

#ifndef STRIDER_MODEL_PASSES_PASSES_H_
#define STRIDER_MODEL_PASSES_PASSES_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "strider/core/backend.h"
#include "strider/model/passes/rewriter.h"
#include "strider/model/program/program.h"
#include "strider/model/program/traits.h"

namespace strider::model {

// Finds what exporters spell out in several nodes: SiLU, hard swish, GELU and
// the channel shuffle.
Program FuseIdioms(Program program);

// Likewise for layer norm, and for a gated value that is added to itself.
Program FuseNorms(Program program);

// Makes each part of a Split a Slice, which may stay in 8 bits or become a
// view. A Concat of all of a tensor's slices takes that tensor instead.
Program SimplifySplits(Program program);

// Folds a batch norm, or other arithmetic with constants, into the weights
// before it. Moves a bias, an activation, a residual add and a ReLU or clip
// into the epilogue of the step they follow.
Program FuseEpilogues(Program program, Backend backend = Backend::kNative);

// Runs on the integers what stands between Dequantize and Quantize steps. A
// product takes its epilogue along, and gives floats if no Quantize follows.
Program FuseQuantized(Program program, Backend backend = Backend::kNative);

// Where much of a convolution's work is on padding, as under a large dilation,
// cuts its output into regions, each with just the taps that reach the input.
Program SkipPadding(Program program);

// Makes one step of a product, a softmax and a product, with the scales, the
// mask and the transpositions around them.
Program FuseAttention(Program program);

// Runs a 1x1 convolution, a depthwise one and any further 1x1 a strip of rows
// at a time, where what lies between them would not stay in the cache.
Program RunInStrips(Program program);

// All of those whose steps the backend has.
Program Optimize(Program program, Backend backend = Backend::kNative);

// Drops the steps that `before` had a use for and that now have none. Each
// counts as fused into the next step that reads what it was made from.
Program DropUnread(Program program, const std::vector<int>& uses_before);

// If `next` adds a bias or a residual to the result of a step, or is a function
// of it, moves it into that step's epilogue, as far as `stages_of` that step
// allows.
bool AbsorbIntoEpilogue(Rewriter& rewriter, const Step& next,
                        absl::FunctionRef<Stages(const Step&)> stages_of);

}  // namespace strider::model

#endif  // STRIDER_MODEL_PASSES_PASSES_H_
