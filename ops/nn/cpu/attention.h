// Attention as one kernel. Each task takes some queries of one head through
// both products, so that their scores stay in its cache.

#ifndef STRIDER_OPS_NN_CPU_ATTENTION_H_
#define STRIDER_OPS_NN_CPU_ATTENTION_H_

#include <cstdint>

#include "absl/status/status.h"
#include "strider/core/context.h"
#include "strider/ops/nn/cpu/loop_nest.h"
#include "strider/ops/nn/cpu/product.h"

namespace strider::internal {

// output = softmax(scale q k + mask) v, where no size is 0.
struct Attention {
  int64_t queries;
  int64_t keys;
  int64_t depth;
  int64_t width;  // Of v and the output.
  float scale;
  Matrix<const float> q;     // {queries, depth}
  Matrix<const float> k;     // {depth, keys}
  Matrix<const float> v;     // {keys, width}
  Matrix<const float> mask;  // May have no data.
  Matrix<float> output;      // Its columns are adjacent.
};

// Runs it once for each turn of `heads`, whose operands are the output, q, k
// and v. `mask_heads` has the same turns, and the mask as its operand 0.
absl::Status RunAttention(Context& context, const Attention& attention,
                          const LoopNest& heads, const LoopNest& mask_heads);

}  // namespace strider::internal

#endif  // STRIDER_OPS_NN_CPU_ATTENTION_H_
