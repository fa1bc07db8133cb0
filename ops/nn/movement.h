// The operators that only move elements, which may be of any DType. nn.h states
// what all the operators share. A negative axis counts from the end.
//
// Each is a plain copy when the two sides happen to lie in the same order, as a
// channels-last {N, C, H, W} and its contiguous permutation {N, H, W, C} do.

#ifndef STRIDER_OPS_NN_MOVEMENT_H_
#define STRIDER_OPS_NN_MOVEMENT_H_

#include <cstdint>
#include <limits>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"

namespace strider::nn {

// Copies `input` into the output's layout, broadcast to the output's shape.
absl::Status Copy(Context& context, const ConstTensorView& input,
                  const TensorView& output);

// Axis i of the output is axis order[i] of the input.
absl::StatusOr<Shape> PermutedShape(const Shape& input,
                                    absl::Span<const int64_t> order);
absl::Status Permute(Context& context, absl::Span<const int64_t> order,
                     const ConstTensorView& input, const TensorView& output);

// The inputs, which agree on every other axis, end to end along `axis`.
absl::StatusOr<Shape> ConcatShape(absl::Span<const Shape> inputs, int64_t axis);
absl::Status Concat(Context& context, int64_t axis,
                    absl::Span<const ConstTensorView> inputs,
                    const TensorView& output);

// Python's start:stop:step along an axis: negative positions count from the
// end, and those out of range are clamped. A split is one slice for each part.
struct SliceRange {
  int64_t axis = 0;
  int64_t start = 0;
  int64_t stop = std::numeric_limits<int64_t>::max();
  int64_t step = 1;
};

// Axes without a range are kept whole.
absl::StatusOr<Shape> SlicedShape(const Shape& input,
                                  absl::Span<const SliceRange> ranges);
absl::Status Slice(Context& context, absl::Span<const SliceRange> ranges,
                   const ConstTensorView& input, const TensorView& output);

enum class PadMode { kConstant, kReflect, kEdge, kWrap };  // As numpy.pad's.

struct PadOptions {
  // One amount for each axis. A negative one crops, before any padding.
  absl::Span<const int64_t> before;
  absl::Span<const int64_t> after;
  PadMode mode = PadMode::kConstant;
  // One element of the input's type, for kConstant. By default zero.
  std::optional<ConstTensorView> value;
};

absl::StatusOr<Shape> PaddedShape(const Shape& input,
                                  const PadOptions& options);
absl::Status Pad(Context& context, const PadOptions& options,
                 const ConstTensorView& input, const TensorView& output);

// numpy.take: the indices' axes replace `axis`. The indices are
// int32 or int64; a negative one counts from the end, and one out of range is
// an error.
absl::StatusOr<Shape> GatheredShape(const Shape& input, int64_t axis,
                                    const Shape& indices);
absl::Status Gather(Context& context, int64_t axis,
                    const ConstTensorView& input,
                    const ConstTensorView& indices, const TensorView& output);

}  // namespace strider::nn

#endif  // STRIDER_OPS_NN_MOVEMENT_H_
