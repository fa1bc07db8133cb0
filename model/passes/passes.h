// The passes that let one kernel do the work of several layers. Each is a
// function from program to program.

#ifndef STRIDER_MODEL_PASSES_PASSES_H_
#define STRIDER_MODEL_PASSES_PASSES_H_

#include "absl/functional/function_ref.h"
#include "strider/model/passes/rewriter.h"
#include "strider/model/program/program.h"
#include "strider/model/program/traits.h"

namespace strider::model {

// Finds what exporters spell out in several nodes: SiLU, hard swish, GELU and
// the channel shuffle.
Program FuseIdioms(Program program);

// Folds a batch norm into the convolution before it, and moves a bias, a
// residual add and a ReLU or clip into the epilogue of the step they follow.
Program FuseEpilogues(Program program);

// Runs on the integers what stands between Dequantize and Quantize steps. A
// product takes its epilogue along.
Program FuseQuantized(Program program);

// Where much of a convolution's work is on padding, as under a large dilation,
// cuts its output into regions, each with just the taps that reach the input.
Program SkipPadding(Program program);

// Does a product, a softmax and a product a few rows at a time, where the
// scores between them would not stay in the cache.
Program FuseAttention(Program program);

// All of them. A GPU lacks the steps that the last two make.
Program Optimize(Program program, Device device = Device::Cpu());

// If `next` adds a bias or a residual to the result of a step, or clamps it,
// moves it into that step's epilogue, as far as `stages_of` that step allows.
void AbsorbIntoEpilogue(Rewriter& rewriter, const Step& next,
                        absl::FunctionRef<Stages(const Step&)> stages_of);

}  // namespace strider::model

#endif  // STRIDER_MODEL_PASSES_PASSES_H_
