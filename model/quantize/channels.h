// Tensors and weights, channel by channel.

#ifndef STRIDER_MODEL_QUANTIZE_CHANNELS_H_
#define STRIDER_MODEL_QUANTIZE_CHANNELS_H_

#include <cstdint>
#include <vector>

#include "strider/core/tensor.h"
#include "strider/model/program/step.h"

namespace strider::model {

inline constexpr int kNoAxis = -1;  // All elements are then of one channel.

// Calls visit(channel, i) for each element i, in the order of memory.
template <typename Visit>
void ForEachElement(const ConstTensorView& tensor, int axis, Visit visit) {
  const Shape& shape = tensor.shape();
  const int64_t count = shape.num_elements();
  const int64_t channels = axis == kNoAxis ? 1 : shape[axis];
  const int64_t run =
      channels == 1 ? count : shape.Stride(axis, tensor.layout());
  for (int64_t i = 0; i < count; i += channels * run) {
    if (run == 1) {
      for (int64_t c = 0; c < channels; ++c) visit(c, i + c);
      continue;
    }
    for (int64_t c = 0; c < channels; ++c) {
      for (int64_t j = 0; j < run; ++j) visit(c, i + c * run + j);
    }
  }
}

// What calibration has seen of one channel.
struct ChannelSummary {
  // On one side of zero, as distances from it.
  struct Reach {
    double most = 0;
    double usual = 0;  // The mean, over the batches, of the most in each.
  };

  Reach below;
  Reach above;
  double mean = 0;
  double mean_square = 0;
};

struct TensorSummary {
  // Values that are not finite count as 0. A tensor whose number of channels
  // changes is left with none.
  void Add(const ConstTensorView& tensor);

  int axis = kNoAxis;
  std::vector<ChannelSummary> channels;
  int64_t batches = 0;
};

// The weights of a product, as kernels that each join an input channel to an
// output channel.
struct KernelGrid {
  static KernelGrid Of(const Step& product);

  int64_t inputs() const { return transposed ? rows : groups * columns; }
  int64_t outputs() const { return transposed ? groups * columns : rows; }

  // Calls visit(input, output, first) with the index of each one's first tap.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t start = row / (rows / groups) * columns;
      for (int64_t j = 0; j < columns; ++j) {
        visit(transposed ? row : start + j, transposed ? start + j : row,
              (row * columns + j) * taps);
      }
    }
  }

  int64_t rows;
  int64_t columns;
  int64_t taps;
  int64_t groups;
  bool transposed;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_CHANNELS_H_
