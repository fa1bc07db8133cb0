// Nested loops over strided operands, which is all that most operators are.

#ifndef STRIDER_OPS_NN_CPU_LOOP_NEST_H_
#define STRIDER_OPS_NN_CPU_LOOP_NEST_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"
#include "strider/ops/nn/cpu/kernels.h"

namespace strider::internal {

using LoopNest = absl::InlinedVector<Loop, 6>;  // Outermost first.

// A loop for each axis of `shape`, with no steps yet.
LoopNest LoopsOver(const Shape& shape);

// Makes `operand` walk `view`, whose axes line up with the last loops, and
// which is broadcast along the other loops and wherever its size is 1.
void SetSteps(LoopNest& loops, int operand, const ConstTensorView& view);

// Orders the loops as `operand` lies in memory, and joins those that every
// operand walks as one.
void Simplify(LoopNest& loops, int operand);

// Removes the innermost loop. With none left, that is a loop of one turn.
Loop PopInnermost(LoopNest& loops);

// How often the innermost body runs, and where it is on turn `index`.
int64_t Turns(const LoopNest& loops);
Offsets OffsetsAt(const LoopNest& loops, int64_t index);

// About how many elements are worth a task: a few microseconds of work.
inline constexpr int64_t kTaskElements = 8192;

struct BlockJob {
  const char* name;
  int64_t elements_per_turn = 1;  // How much work one turn stands for.
  int64_t max_columns = kTaskElements;
};

// Cuts the two innermost loops into blocks, and visits them all in parallel.
absl::Status ForEachBlock(Context& context, const BlockJob& job, LoopNest loops,
                          absl::FunctionRef<void(const Block&)> visit);

}  // namespace strider::internal

#endif  // STRIDER_OPS_NN_CPU_LOOP_NEST_H_
