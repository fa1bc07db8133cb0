// The checks of arguments that the operators share.

#ifndef STRIDER_OPS_NN_CPU_CHECKS_H_
#define STRIDER_OPS_NN_CPU_CHECKS_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "strider/core/errors.h"
#include "strider/core/tensor.h"
#include "strider/core/view_checks.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/nn/cpu/pool_axis.h"
#include "strider/ops/nn/pool.h"

namespace strider::internal {

// NumPy would broadcast `shape` to the output's.
absl::Status CheckBroadcasts(const char* role, const Shape& shape,
                             const Shape& output);

// The same for floats, but the two may also be one and the same tensor.
absl::Status CheckApartOrSame(const char* role, const ConstTensorView& input,
                              const ConstTensorView& output);

// For an operator that moves elements of any type: the views are apart, and the
// output has the shape that the operator's rule gave.
absl::Status CheckMove(const ConstTensorView& input,
                       const ConstTensorView& output,
                       const absl::StatusOr<Shape>& expected);

// The axis counted from the front.
absl::StatusOr<int> ResolveAxis(int64_t axis, const Shape& shape);

// For each axis of `shape`, whether `axes` names it. None may repeat.
using AxisSet = absl::InlinedVector<bool, 8>;
absl::StatusOr<AxisSet> ResolveAxes(absl::Span<const int64_t> axes,
                                    const Shape& shape);

// The dimensions of a Shape in the making.
using Dims = absl::InlinedVector<int64_t, 6>;

// The windows of a pooling, if the options and the shapes allow any.
absl::StatusOr<PoolGeometry> GeometryOf(const nn::PoolOptions& options,
                                        const Shape& input);
absl::StatusOr<PoolGeometry> AdaptiveGeometry(const Shape& input,
                                              const Shape& output);

// What Python's start:stop:step picks from an axis of `size`. The step is not
// 0.
struct SlicePositions {
  int64_t first;
  int64_t count;
};
SlicePositions PositionsOf(int64_t start, int64_t stop, int64_t step,
                           int64_t size);

}  // namespace strider::internal

#endif  // STRIDER_OPS_NN_CPU_CHECKS_H_
