#include "strider/reference/geometry.h"

#include <random>

#include "absl/strings/str_cat.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::reference {
namespace {

Padding ExplicitPadding(const ConvOptions& options, const Shape& weights) {
  if (!options.padding.same) return options.padding;
  const int64_t rows = options.dilation.height * (weights[2] - 1);
  const int64_t columns = options.dilation.width * (weights[3] - 1);
  return {.top = rows / 2,
          .bottom = rows - rows / 2,
          .left = columns / 2,
          .right = columns - columns / 2};
}

absl::Status ExpectShape(const char* name, const Shape& actual,
                         const Shape& expected) {
  if (actual == expected) return absl::OkStatus();
  return Invalid("the ", name, " has shape ", actual, ", not ", expected);
}

void VisitAll(const Shape& shape, absl::FunctionRef<void(const Index&)> visit) {
  const Index end = {shape[0], shape[1], shape[2], shape[3]};
  for (int64_t image = 0; image < end.image; ++image) {
    for (int64_t row = 0; row < end.row; ++row) {
      for (int64_t column = 0; column < end.column; ++column) {
        for (int64_t channel = 0; channel < end.channel; ++channel) {
          visit({image, channel, row, column});
        }
      }
    }
  }
}

void VisitSample(const Shape& shape, const Sample& sample,
                 absl::FunctionRef<void(const Index&)> visit) {
  std::mt19937_64 random(sample.seed);
  const auto any = [&](int axis) {
    return static_cast<int64_t>(random() % static_cast<uint64_t>(shape[axis]));
  };
  const auto end = [&](int axis, int64_t bit) {
    return bit != 0 ? shape[axis] - 1 : 0;
  };
  for (int i = 0; i < 16; ++i) {
    visit({end(0, i & 8), end(1, i & 4), end(2, i & 2), end(3, i & 1)});
  }
  for (int64_t k = 0; k < shape[1]; ++k) {
    visit({shape[0] - 1, k, end(2, k & 2), end(3, k & 1)});
    visit((k & 2) != 0 ? Index{any(0), k, end(2, k & 1), any(3)}
                       : Index{any(0), k, any(2), end(3, k & 1)});
    visit({any(0), k, any(2), any(3)});
  }
  for (int64_t i = 0; i < sample.count; ++i) {
    visit({any(0), any(1), any(2), any(3)});
  }
}

}  // namespace

std::string Index::ToString() const {
  return absl::StrCat("[", image, ", ", channel, ", ", row, ", ", column, "]");
}

void ForEachIndex(const Shape& shape, const Sample& sample,
                  absl::FunctionRef<void(const Index&)> visit) {
  if (shape.num_elements() <= sample.count) {
    VisitAll(shape, visit);
  } else {
    VisitSample(shape, sample, visit);
  }
}

absl::StatusOr<Shape> OutputShape(const ConvOptions& options,
                                  const Shape& input, const Shape& weights) {
  if (input.rank() != 4 || weights.rank() != 4 || options.groups < 1 ||
      input[1] != weights[1] * options.groups ||
      weights[0] % options.groups != 0) {
    return Invalid("input ", input, " does not fit weights ", weights, " in ",
                   options.groups, " groups");
  }
  if (options.stride.height < 1 || options.stride.width < 1 ||
      options.dilation.height < 1 || options.dilation.width < 1) {
    return Invalid("stride and dilation must be positive");
  }
  const Padding padding = ExplicitPadding(options, weights);
  // How far the window can slide.
  const int64_t down = input[2] + padding.top + padding.bottom -
                       (options.dilation.height * (weights[2] - 1) + 1);
  const int64_t across = input[3] + padding.left + padding.right -
                         (options.dilation.width * (weights[3] - 1) + 1);
  if (down < 0 || across < 0) {
    return Invalid("the kernel of weights ", weights,
                   " is larger than padded input ", input);
  }
  return Shape{input[0], weights[0], down / options.stride.height + 1,
               across / options.stride.width + 1};
}

Offsets::Offsets(const ConstTensorView& tensor) {
  const int64_t channels = tensor.shape()[1];
  const int64_t height = tensor.shape()[2];
  const int64_t width = tensor.shape()[3];
  const int64_t image = channels * height * width;
  step_ = tensor.layout() == Layout::kChannelsLast
              ? Index{image, 1, width * channels, channels}
              : Index{image, height * width, width, 1};
}

absl::StatusOr<Geometry> Geometry::Create(
    const ConvOptions& options, const ConstTensorView& input,
    const ConstTensorView& weights, const std::optional<ConstTensorView>& bias,
    const std::optional<ConstTensorView>& residual, const Shape& output) {
  STRIDER_ASSIGN_OR_RETURN(
      const Shape expected,
      OutputShape(options, input.shape(), weights.shape()));
  STRIDER_RETURN_IF_ERROR(ExpectShape("output", output, expected));
  if (bias) {
    STRIDER_RETURN_IF_ERROR(ExpectShape("bias", bias->shape(), {expected[1]}));
  }
  if (residual) {
    STRIDER_RETURN_IF_ERROR(
        ExpectShape("residual", residual->shape(), expected));
  }
  return Geometry(options, input, weights);
}

Geometry::Geometry(const ConvOptions& options, const ConstTensorView& input,
                   const ConstTensorView& weights)
    : options_(options),
      image_{input.shape()[2], input.shape()[3]},
      kernel_{weights.shape()[2], weights.shape()[3]},
      group_inputs_(weights.shape()[1]),
      group_outputs_(weights.shape()[0] / options.groups),
      input_(input),
      weights_(weights) {
  options_.padding = ExplicitPadding(options, weights.shape());
}

}  // namespace strider::reference
