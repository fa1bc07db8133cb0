#include "strider/ops/nn/matmul.h"

#include <algorithm>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/ops/nn/cpu/product.h"
#include "strider/ops/nn/elementwise.h"
#include "strider/profiler/scope.h"

namespace strider::nn {
namespace {

using internal::Loop;
using internal::LoopNest;

// An operand as a stack of matrices: a loop for each axis, with at least two.
// A vector gets the missing one at `missing_axis`.
LoopNest AsMatrices(LoopNest loops, bool transpose, int missing_axis) {
  if (loops.size() == 1) {
    loops.insert(loops.begin() + missing_axis, Loop());
  } else if (transpose) {
    std::swap(loops.end()[-2], loops.end()[-1]);
  }
  return loops;
}

LoopNest Walking(const ConstTensorView& view, int operand) {
  LoopNest loops = internal::LoopsOver(view.shape());
  SetSteps(loops, operand, view);
  return loops;
}

Shape BatchOf(const Shape& shape) {
  return Shape(shape.dims().first(std::max(0, shape.rank() - 2)));
}

// Removes the last two loops, and gives the matrix that `operand` walks there.
internal::Matrix<const float> PopMatrix(LoopNest& loops, int operand,
                                        const float* data) {
  const int64_t column_step = PopInnermost(loops).step[operand];
  return {data, PopInnermost(loops).step[operand], column_step};
}

}  // namespace

absl::StatusOr<Shape> MatMulShape(const MatMulOptions& options, const Shape& a,
                                  const Shape& b) {
  const auto mismatch = [&](const auto&... reason) {
    return Invalid("cannot multiply ", a, " by ", b, ": ", reason...);
  };
  if (a.rank() == 0 || b.rank() == 0) return mismatch("each needs an axis");
  const LoopNest left =
      AsMatrices(internal::LoopsOver(a), options.transpose_a, 0);
  const LoopNest right =
      AsMatrices(internal::LoopsOver(b), options.transpose_b, 1);
  if (left.back().size != right.end()[-2].size) {
    return mismatch("the inner sizes ", left.back().size, " and ",
                    right.end()[-2].size, " must be equal");
  }
  const absl::StatusOr<Shape> batch = BroadcastShape(BatchOf(a), BatchOf(b));
  if (!batch.ok()) return mismatch(batch.status().message());
  internal::Dims dims(batch->dims().begin(), batch->dims().end());
  if (a.rank() > 1) dims.push_back(left.end()[-2].size);
  if (b.rank() > 1) dims.push_back(right.back().size);
  return ValidShape("product", Shape(dims));
}

absl::Status MatMul(Context& context, const MatMulOptions& options,
                    const ConstTensorView& a, const ConstTensorView& b,
                    const TensorView& output) {
  STRIDER_RETURN_IF_ERROR(CheckApart("a", a, output));
  STRIDER_RETURN_IF_ERROR(CheckApart("b", b, output));
  STRIDER_ASSIGN_OR_RETURN(const Shape shape,
                           MatMulShape(options, a.shape(), b.shape()));
  STRIDER_RETURN_IF_ERROR(CheckShape("output", output.shape(), shape));
  LoopNest batch = Walking(output, 0);
  if (options.c) {
    STRIDER_RETURN_IF_ERROR(CheckApart("c", *options.c, output));
    STRIDER_RETURN_IF_ERROR(
        internal::CheckBroadcasts("c", options.c->shape(), shape));
    SetSteps(batch, 3, *options.c);
  }
  const Loop columns = b.shape().rank() > 1 ? PopInnermost(batch) : Loop();
  const Loop rows = a.shape().rank() > 1 ? PopInnermost(batch) : Loop();
  LoopNest left = AsMatrices(Walking(a, 1), options.transpose_a, 0);
  LoopNest right = AsMatrices(Walking(b, 2), options.transpose_b, 1);
  const int64_t depth = left.back().size;
  const bool adds = options.c && options.beta != 0;
  profiler::Scope scope("matmul", profiler::Category::kOperator);
  scope.AddInput(a);
  scope.AddInput(b);
  scope.AddFlops(internal::ProductFlops(shape.num_elements(), depth, adds));

  const internal::Product product = {
      .rows = rows.size,
      .columns = columns.size,
      .depth = depth,
      .a = PopMatrix(left, 1, a.data<float>()),
      .b = PopMatrix(right, 2, b.data<float>()),
      .alpha = options.alpha,
      .beta = options.beta,
      .c = {adds ? options.c->data<float>() : nullptr, rows.step[3],
            columns.step[3]},
      .output = {output.data<float>(), rows.step[0], columns.step[0]}};
  for (auto loop = batch.rbegin(); loop != batch.rend(); ++loop) {
    loop->step[1] = PopInnermost(left).step[1];
    loop->step[2] = PopInnermost(right).step[2];
  }
  return RunProduct(context, "matmul", product, batch);
}

}  // namespace strider::nn
