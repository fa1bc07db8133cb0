// The checks of arguments that the operators share.

#ifndef STRIDER_OPS_NN_CPU_CHECKS_H_
#define STRIDER_OPS_NN_CPU_CHECKS_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "strider/core/errors.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv2d.h"

namespace strider::internal {

// `shape`, if a tensor could have it. `role` names it in the error.
absl::StatusOr<Shape> ValidShape(const char* role, Shape shape);

absl::Status CheckShape(const char* role, const Shape& shape,
                        const Shape& expected);

// NumPy would broadcast `shape` to the output's.
absl::Status CheckBroadcasts(const char* role, const Shape& shape,
                             const Shape& output);

// Both views are valid and of `dtype`, and they share no memory.
absl::Status CheckApart(const char* role, const ConstTensorView& input,
                        const ConstTensorView& output,
                        DType dtype = DType::kFloat32);

// The same for floats, but the two may also be one and the same tensor.
absl::Status CheckApartOrSame(const char* role, const ConstTensorView& input,
                              const ConstTensorView& output);

// For an operator that moves elements of any type: the views are apart, and the
// output has the shape that the operator's rule gave.
absl::Status CheckMove(const ConstTensorView& input,
                       const ConstTensorView& output,
                       const absl::StatusOr<Shape>& expected);

absl::Status CheckActivation(const Activation& activation);

// The axis counted from the front.
absl::StatusOr<int> ResolveAxis(int64_t axis, const Shape& shape);

// For each axis of `shape`, whether `axes` names it. None may repeat.
using AxisSet = absl::InlinedVector<bool, 8>;
absl::StatusOr<AxisSet> ResolveAxes(absl::Span<const int64_t> axes,
                                    const Shape& shape);

// The dimensions of a Shape in the making.
using Dims = absl::InlinedVector<int64_t, 6>;

}  // namespace strider::internal

#endif  // STRIDER_OPS_NN_CPU_CHECKS_H_
