// The operators that networks need besides convolution. All of them:
//
// - write into the caller's output, whose shape must be the right one (the
//   ...Shape() functions give it), and write nothing if they fail;
// - take each tensor in either layout, and are fastest when all images are
//   channels-last;
// - refuse an output that overlaps an input, unless their header allows it;
// - accept empty tensors;
// - give the same bits on any number of threads;
// - allocate nothing once the context is warm, up to rank 6;
// - appear in the profiler's traces.

#ifndef STRIDER_OPS_NN_NN_H_
#define STRIDER_OPS_NN_NN_H_

// IWYU pragma: begin_exports
#include "strider/ops/nn/elementwise.h"
#include "strider/ops/nn/linear.h"
#include "strider/ops/nn/matmul.h"
#include "strider/ops/nn/movement.h"
#include "strider/ops/nn/normalize.h"
#include "strider/ops/nn/pool.h"
#include "strider/ops/nn/reduce.h"
#include "strider/ops/nn/resize.h"
// IWYU pragma: end_exports

#endif  // STRIDER_OPS_NN_NN_H_
