// Cuts matrix products into cache-sized tasks, for MatMul and Linear.

#ifndef STRIDER_OPS_NN_CPU_PRODUCT_H_
#define STRIDER_OPS_NN_CPU_PRODUCT_H_

#include <cstdint>

#include "absl/status/status.h"
#include "strider/core/context.h"
#include "strider/ops/nn/cpu/kernels.h"
#include "strider/ops/nn/cpu/loop_nest.h"

namespace strider::internal {

// Multiplies plus adds, for `outputs` sums of `depth` products.
inline int64_t ProductFlops(int64_t outputs, int64_t depth, bool bias) {
  return depth == 0 ? 0 : outputs * (2 * depth - (bias ? 0 : 1));
}

// Writes `b`, which is {depth, columns}, as whole panels one after the other.
void PackPanels(const Matrix<const float>& b, int64_t depth, int64_t columns,
                float* panels);

// Runs `args` once for each turn of `batch`, whose operands are the output, a,
// b and c. If `args` has no panels, they are packed from `b` piece by piece.
absl::Status RunProduct(Context& context, const char* name,
                        const ProductArgs& args, const Matrix<const float>& b,
                        const LoopNest& batch);

}  // namespace strider::internal

#endif  // STRIDER_OPS_NN_CPU_PRODUCT_H_
