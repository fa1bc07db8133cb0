// The float32 matrix product of two tensors. When one of them is constant,
// Linear (linear.h) is faster. nn.h states what all the operators share.

#ifndef STRIDER_OPS_NN_MATMUL_H_
#define STRIDER_OPS_NN_MATMUL_H_

#include <optional>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"

namespace strider::nn {

struct MatMulOptions {
  // Each swaps the last two axes of its operand, unless that is a vector.
  bool transpose_a = false;
  bool transpose_b = false;
  float alpha = 1;
  float beta = 1;
  // Broadcast to the output's shape. Its values are not read if beta is 0.
  std::optional<ConstTensorView> c;
};

// As numpy.matmul: {..., M, K} by {..., K, N} gives {..., M, N}, the leading
// axes broadcast, and a vector is a row on the left and a column on the right.
// Only the two transpositions of `options` count here.
absl::StatusOr<Shape> MatMulShape(const MatMulOptions& options, const Shape& a,
                                  const Shape& b);

// output = alpha a b + beta c
absl::Status MatMul(Context& context, const MatMulOptions& options,
                    const ConstTensorView& a, const ConstTensorView& b,
                    const TensorView& output);

}  // namespace strider::nn

#endif  // STRIDER_OPS_NN_MATMUL_H_
