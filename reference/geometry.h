// Which input meets which weight in a convolution, straight from the
// definition. It shares no logic with //ops, so that neither can hide the
// other's mistakes.

#ifndef STRIDER_REFERENCE_GEOMETRY_H_
#define STRIDER_REFERENCE_GEOMETRY_H_

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv_options.h"
#include "strider/ops/convolution_options.h"

namespace strider::reference {

// Those of a 2-D operator, or of any other.
using Options = std::variant<ConvOptions, ConvolutionOptions>;

// The logical position of an element, whatever the layout. A tensor of rank 4
// has one slice, and a tensor of rank 3 one row too.
struct Index {
  int64_t image;
  int64_t channel;
  int64_t row;
  int64_t column;
  int64_t slice = 0;

  std::string ToString() const;
};

// Just past the last element along each axis.
Index EndOf(const Shape& shape);

// Which outputs to compare: all of them, unless there are more than `count`.
// Then it is `count` random ones, plus the corners of the first and last image,
// plus a corner, an edge and a random pixel of every channel.
struct Sample {
  int64_t count = std::numeric_limits<int64_t>::max();
  uint64_t seed = 0;
};

void ForEachIndex(const Shape& shape, const Sample& sample,
                  absl::FunctionRef<void(const Index&)> visit);

absl::StatusOr<Shape> OutputShape(const Options& options, const Shape& input,
                                  const Shape& weights);

// Finds elements in the memory of a tensor of rank 3 to 5.
class Offsets {
 public:
  explicit Offsets(const ConstTensorView& tensor);

  int64_t Of(const Index& at) const {
    return at.image * step_.image + at.channel * step_.channel +
           at.row * step_.row + at.column * step_.column +
           at.slice * step_.slice;
  }
  int64_t image_step() const { return step_.image; }
  int64_t channel_step() const { return step_.channel; }

 private:
  Index step_;
};

class Geometry {
 public:
  // Fails unless the shapes of all the operands agree.
  static absl::StatusOr<Geometry> Create(
      const Options& options, const ConstTensorView& input,
      const ConstTensorView& weights,
      const std::optional<ConstTensorView>& bias,
      const std::optional<ConstTensorView>& residual, const Shape& output);

  // Calls `visit(input offset, weight offset)` for each product in the sum of
  // output `at`, but for those that fall on padding.
  template <typename Visit>
  void ForEachProduct(const Index& at, Visit visit) const {
    const int64_t first_input = at.channel / group_outputs_ * group_inputs_;
    Index w = transposed_ ? Index{first_input, at.channel % group_outputs_}
                          : Index{at.channel, 0};
    const int64_t x_step = input_.channel_step();
    const int64_t w_step =
        transposed_ ? weights_.image_step() : weights_.channel_step();
    Index x = {at.image, first_input};
    for (w.slice = 0; w.slice < kernel_[0]; ++w.slice) {
      if (!FindInput(0, at.slice, w.slice, x.slice)) continue;
      for (w.row = 0; w.row < kernel_[1]; ++w.row) {
        if (!FindInput(1, at.row, w.row, x.row)) continue;
        for (w.column = 0; w.column < kernel_[2]; ++w.column) {
          if (!FindInput(2, at.column, w.column, x.column)) continue;
          const int64_t first_x = input_.Of(x);
          const int64_t first_w = weights_.Of(w);
          for (int64_t c = 0; c < group_inputs_; ++c) {
            visit(first_x + c * x_step, first_w + c * w_step);
          }
        }
      }
    }
  }

  // Along which axis of the weights, and where, an output channel's lie.
  int weight_axis() const { return transposed_ ? 1 : 0; }
  int64_t WeightChannel(int64_t channel) const {
    return transposed_ ? channel % group_outputs_ : channel;
  }

 private:
  Geometry(const ConvolutionOptions& options, const ConstTensorView& input,
           const ConstTensorView& weights);

  // Along one axis, the input that a tap brings to an output, if there is one.
  bool FindInput(int axis, int64_t output, int64_t tap, int64_t& input) const {
    const ConvAxis& along = axes_[axis];
    if (transposed_) {
      const int64_t strides = output + along.pad_before - tap * along.dilation;
      if (strides % along.stride != 0) return false;
      input = strides / along.stride;
    } else {
      input = output * along.stride + tap * along.dilation - along.pad_before;
    }
    return input >= 0 && input < image_[axis];
  }

  bool transposed_;
  // Depth, height and width.
  std::array<ConvAxis, 3> axes_;
  std::array<int64_t, 3> image_;
  std::array<int64_t, 3> kernel_;
  int64_t group_inputs_;
  int64_t group_outputs_;
  Offsets input_;
  Offsets weights_;
};

}  // namespace strider::reference

#endif  // STRIDER_REFERENCE_GEOMETRY_H_
