// Element-wise work on float32 tensors on a GPU. Nothing here checks its
// arguments, and all of it only queues work.

#ifndef STRIDER_OPS_CUDA_MAP_H_
#define STRIDER_OPS_CUDA_MAP_H_

#include <cstdint>
#include <initializer_list>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strider/core/cuda/gpu.h"
#include "strider/core/tensor.h"
#include "strider/ops/cuda/map_kernel.h"

namespace strider::cuda {

// Some or all of a tensor's elements, in any order.
struct Strided {
  template <typename Void>
  Strided(const BasicTensorView<Void>& view)  // NOLINT: implicit
      : data(view.template data<float>()), shape(view.shape()) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      strides.push_back(shape.Stride(axis, view.layout()));
    }
  }

  // One value for each channel, to broadcast over a tensor of `rank`.
  static Strided PerChannel(const float* values, int64_t channels, int rank);

  Strided Narrowed(int axis, int64_t start, int64_t size,
                   int64_t step = 1) const;
  // Axis i of the result is axis order[i] of this.
  Strided Permuted(absl::Span<const int64_t> order) const;

  const float* data;
  Shape shape;
  absl::InlinedVector<int64_t, 6> strides;
};

// output = formula(inputs), which are broadcast as by NumPy. The output is of a
// writable view, of rank 8 at most. It may be an input, but not part of one.
absl::Status Map(Gpu& gpu, const Formula& formula,
                 std::initializer_list<Strided> inputs, const Strided& output);

}  // namespace strider::cuda

#endif  // STRIDER_OPS_CUDA_MAP_H_
