// Which input meets which weight in a convolution, straight from the
// definition. It shares no logic with //ops, so that neither can hide the
// other's mistakes.

#ifndef STRIDER_REFERENCE_GEOMETRY_H_
#define STRIDER_REFERENCE_GEOMETRY_H_

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv_options.h"

namespace strider::reference {

// The logical position of an element, whatever the layout.
struct Index {
  int64_t image;
  int64_t channel;
  int64_t row;
  int64_t column;

  std::string ToString() const;
};

// Which outputs to compare: all of them, unless there are more than `count`.
// Then it is `count` random ones, plus the corners of the first and last image,
// plus a corner, an edge and a random pixel of every channel.
struct Sample {
  int64_t count = std::numeric_limits<int64_t>::max();
  uint64_t seed = 0;
};

void ForEachIndex(const Shape& shape, const Sample& sample,
                  absl::FunctionRef<void(const Index&)> visit);

absl::StatusOr<Shape> OutputShape(const ConvOptions& options,
                                  const Shape& input, const Shape& weights);

// Finds elements in the memory of a tensor of rank 4.
class Offsets {
 public:
  explicit Offsets(const ConstTensorView& tensor);

  int64_t Of(const Index& at) const {
    return at.image * step_.image + at.channel * step_.channel +
           at.row * step_.row + at.column * step_.column;
  }
  int64_t channel_step() const { return step_.channel; }

 private:
  Index step_;
};

class Geometry {
 public:
  // Fails unless the shapes of all the operands agree.
  static absl::StatusOr<Geometry> Create(
      const ConvOptions& options, const ConstTensorView& input,
      const ConstTensorView& weights,
      const std::optional<ConstTensorView>& bias,
      const std::optional<ConstTensorView>& residual, const Shape& output);

  // Calls `visit(input offset, weight offset)` for each product in the sum of
  // output `at`, but for those that fall on padding.
  template <typename Visit>
  void ForEachProduct(const Index& at, Visit visit) const {
    const int64_t first_channel = at.channel / group_outputs_ * group_inputs_;
    for (int64_t i = 0; i < kernel_.height; ++i) {
      const int64_t row = at.row * options_.stride.height +
                          i * options_.dilation.height - options_.padding.top;
      if (row < 0 || row >= image_.height) continue;
      for (int64_t j = 0; j < kernel_.width; ++j) {
        const int64_t column = at.column * options_.stride.width +
                               j * options_.dilation.width -
                               options_.padding.left;
        if (column < 0 || column >= image_.width) continue;
        const int64_t x = input_.Of({at.image, first_channel, row, column});
        const int64_t w = weights_.Of({at.channel, 0, i, j});
        const int64_t x_step = input_.channel_step();
        const int64_t w_step = weights_.channel_step();
        for (int64_t c = 0; c < group_inputs_; ++c) {
          visit(x + c * x_step, w + c * w_step);
        }
      }
    }
  }

 private:
  Geometry(const ConvOptions& options, const ConstTensorView& input,
           const ConstTensorView& weights);

  ConvOptions options_;  // With `same` padding spelled out.
  Size2d image_;
  Size2d kernel_;
  int64_t group_inputs_;
  int64_t group_outputs_;
  Offsets input_;
  Offsets weights_;
};

}  // namespace strider::reference

#endif  // STRIDER_REFERENCE_GEOMETRY_H_
