#include "strider/ops/cuda/map.h"

#include <algorithm>

namespace strider::cuda {
namespace {

using Axis = MapKernel::Axis;

int64_t BroadcastStride(const Strided& input, int axis, int rank) {
  const int own = axis - (rank - input.shape.rank());
  return own < 0 || input.shape[own] == 1 ? 0 : input.strides[own];
}

// Whether the two are as good as one axis, which saves each thread a division.
bool Continues(const Axis& inner, const Axis& outer) {
  for (int i = 0; i < MapKernel::kMaxInputs; ++i) {
    if (outer.input_strides[i] != inner.input_strides[i] * inner.size) {
      return false;
    }
  }
  return outer.output_stride == inner.output_stride * inner.size;
}

}  // namespace

Strided Strided::PerChannel(const float* values, int64_t channels, int rank) {
  absl::InlinedVector<int64_t, 6> dims(rank - 1, 1);
  dims[0] = channels;
  return ConstTensorView(values, Shape(dims));
}

Strided Strided::Narrowed(int axis, int64_t start, int64_t size,
                          int64_t step) const {
  Strided part = *this;
  if (shape.num_elements() > 0) part.data += start * strides[axis];
  part.shape[axis] = size;
  if (size > 1) part.strides[axis] *= step;
  return part;
}

Strided Strided::Permuted(absl::Span<const int64_t> order) const {
  Strided permuted = *this;
  for (int i = 0; i < shape.rank(); ++i) {
    permuted.shape[i] = shape[static_cast<int>(order[i])];
    permuted.strides[i] = strides[order[i]];
  }
  return permuted;
}

absl::Status Map(Gpu& gpu, const Formula& formula,
                 std::initializer_list<Strided> inputs, const Strided& output) {
  const int rank = output.shape.rank();
  absl::InlinedVector<Axis, MapKernel::kMaxRank> axes;
  for (int a = 0; a < rank; ++a) {
    if (output.shape[a] == 1) continue;
    Axis& axis = axes.emplace_back(Axis{output.shape[a], output.strides[a]});
    for (size_t i = 0; i < inputs.size(); ++i) {
      axis.input_strides[i] = BroadcastStride(inputs.begin()[i], a, rank);
    }
  }
  // Neighbouring threads then write neighbouring elements.
  std::sort(axes.begin(), axes.end(), [](const Axis& a, const Axis& b) {
    return a.output_stride < b.output_stride;
  });

  MapKernel kernel = {.formula = formula,
                      .output = const_cast<float*>(output.data),
                      .count = output.shape.num_elements()};
  for (size_t i = 0; i < inputs.size(); ++i) {
    kernel.inputs[i] = inputs.begin()[i].data;
  }
  for (const Axis& axis : axes) {
    if (kernel.rank > 0 && Continues(kernel.axes[kernel.rank - 1], axis)) {
      kernel.axes[kernel.rank - 1].size *= axis.size;
    } else {
      kernel.axes[kernel.rank++] = axis;
    }
  }
  return gpu.LaunchForEach(kernel, kernel.count);
}

}  // namespace strider::cuda
