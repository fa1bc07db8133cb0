// How squares of outputs cover a map. A dilated 3x3 is an undilated one on each
// of several interleaved grids, so squares take every dilation-th pixel.

#ifndef STRIDER_OPS_CPU_WINOGRAD_SQUARE_GRID_H_
#define STRIDER_OPS_CPU_WINOGRAD_SQUARE_GRID_H_

#include <algorithm>
#include <cstdint>

#include "strider/core/tensor.h"
#include "strider/ops/cpu/range.h"
#include "strider/ops/cpu/winograd/transform_kernels.h"

namespace strider::internal {

// Along the height or the width.
struct SquareAxis {
  // The last stretch of side * dilation outputs may start fewer squares.
  int64_t squares() const {
    const int64_t stretch = side * dilation;
    return outputs / stretch * dilation + std::min(dilation, outputs % stretch);
  }

  int64_t FirstOutput(int64_t square) const {
    return square / dilation * side * dilation + square % dilation;
  }

  // Bit i < count says whether first + i * dilation is in [0, size).
  uint32_t InsideMask(int64_t first, int64_t count, int64_t size) const {
    uint32_t mask = 0;
    for (int64_t i = 0; i < count; ++i, first += dilation) {
      if (first >= 0 && first < size) mask |= 1U << i;
    }
    return mask;
  }

  int64_t outputs;
  int64_t side;
  int64_t dilation;
};

// Finds squares of `side` pixels in one tensor.
class Placer {
 public:
  Placer(const ConstTensorView& tensor, const SquareAxis& y,
         const SquareAxis& x, int64_t side)
      : y_(y), x_(x), side_(side), shape_(tensor.shape()) {
    for (int axis = 0; axis < 4; ++axis)
      strides_[axis] = shape_.Stride(axis, tensor.layout());
  }

  // With no channels yet.
  Square At(int64_t image, int64_t row, int64_t column) const {
    return {.offset =
                image * strides_[0] + row * strides_[2] + column * strides_[3],
            .row_stride = y_.dilation * strides_[2],
            .column_stride = x_.dilation * strides_[3],
            .channel_stride = strides_[1],
            .rows = y_.InsideMask(row, side_, shape_[2]),
            .columns = x_.InsideMask(column, side_, shape_[3])};
  }

 private:
  SquareAxis y_;
  SquareAxis x_;
  int64_t side_;
  const Shape& shape_;
  int64_t strides_[4];
};

inline Square WithChannels(Square square, Range channels) {
  square.offset += channels.begin * square.channel_stride;
  square.channels = channels.size;
  return square;
}

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_WINOGRAD_SQUARE_GRID_H_
