// Cuts matrix products into cache-sized tasks, for MatMul and Linear.

#ifndef STRIDER_OPS_NN_CPU_PRODUCT_H_
#define STRIDER_OPS_NN_CPU_PRODUCT_H_

#include <cstdint>

#include "absl/status/status.h"
#include "strider/core/context.h"
#include "strider/ops/cpu/gemm/kernel.h"
#include "strider/ops/nn/cpu/loop_nest.h"

namespace strider::internal {

template <typename Float>
struct Matrix {
  // The part from that row and column on, of the matrix `offset` elements on.
  Matrix From(int64_t offset, int64_t row, int64_t column) const {
    if (data == nullptr) return *this;
    return {data + offset + row * row_step + column * column_step, row_step,
            column_step};
  }

  Float* data;
  int64_t row_step;  // In elements.
  int64_t column_step;
};

// output = alpha epilogue(a b) + beta c
struct Product {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Matrix<const float> a;
  Matrix<const float> b;
  const float* panels;  // `b` from PackPanels(), or null to pack it in pieces.
  EpilogueArgs epilogue;
  float alpha = 1;
  float beta = 1;
  Matrix<const float> c;  // May have no data.
  Matrix<float> output;
  // Arranged like the output, which it may be. Only without alpha and c.
  const float* residual = nullptr;
};

// Multiplies plus adds, for `outputs` sums of `depth` products.
inline int64_t ProductFlops(int64_t outputs, int64_t depth, bool bias) {
  return depth == 0 ? 0 : outputs * (2 * depth - (bias ? 0 : 1));
}

// Writes `b`, which is {depth, columns}, as whole panels one after the other.
void PackPanels(const Matrix<const float>& b, int64_t depth, int64_t columns,
                float* panels);

// The same product on one thread, from `panels` for all of b, into an output
// with adjacent columns. It has no alpha and no c.
void MultiplyPacked(Isa isa, const Product& product);

// Runs `product` once for each turn of `batch`, whose operands are the output,
// a, b and c.
absl::Status RunProduct(Context& context, const char* name,
                        const Product& product, const LoopNest& batch);

}  // namespace strider::internal

#endif  // STRIDER_OPS_NN_CPU_PRODUCT_H_
