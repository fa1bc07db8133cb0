#include "strider/reference/geometry.h"

#include <algorithm>
#include <iterator>
#include <random>

#include "absl/strings/str_cat.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::reference {
namespace {

// With `same` padding spelled out.
ConvolutionOptions Generalized(const Options& options, const Shape& weights) {
  const auto* planar = std::get_if<ConvOptions>(&options);
  if (planar == nullptr) return std::get<ConvolutionOptions>(options);
  const auto [stride, padding, dilation, groups, algorithm, precision] =
      *planar;
  ConvolutionOptions general = {
      {{stride.height, dilation.height, padding.top, padding.bottom},
       {stride.width, dilation.width, padding.left, padding.right}},
      groups};
  for (int i = 0; padding.same && weights.rank() == 4 && i < 2; ++i) {
    ConvAxis& axis = general.axes[i];
    const int64_t total = axis.dilation * (weights[2 + i] - 1);
    axis.pad_before = total / 2;
    axis.pad_after = total - total / 2;
  }
  return general;
}

std::array<int64_t, 3> SizesOf(const Shape& shape) {
  const Index end = EndOf(shape);
  return {end.slice, end.row, end.column};
}

absl::Status ExpectShape(const char* name, const Shape& actual,
                         const Shape& expected) {
  if (actual == expected) return absl::OkStatus();
  return Invalid("the ", name, " has shape ", actual, ", not ", expected);
}

void VisitAll(const Index& end, absl::FunctionRef<void(const Index&)> visit) {
  Index at;
  for (at.image = 0; at.image < end.image; ++at.image) {
    for (at.slice = 0; at.slice < end.slice; ++at.slice) {
      for (at.row = 0; at.row < end.row; ++at.row) {
        for (at.column = 0; at.column < end.column; ++at.column) {
          for (at.channel = 0; at.channel < end.channel; ++at.channel)
            visit(at);
        }
      }
    }
  }
}

void VisitSample(const Index& size, const Sample& sample,
                 absl::FunctionRef<void(const Index&)> visit) {
  std::mt19937_64 random(sample.seed);
  const auto any = [&](int64_t count) {
    return static_cast<int64_t>(random() % static_cast<uint64_t>(count));
  };
  const auto anywhere = [&](int64_t channel) {
    return Index{any(size.image), channel, any(size.row), any(size.column),
                 any(size.slice)};
  };
  const auto end = [](int64_t count, int64_t bit) {
    return bit != 0 ? count - 1 : 0;
  };
  for (int i = 0; i < (size.slice > 1 ? 32 : 16); ++i) {
    visit({end(size.image, i & 8), end(size.channel, i & 4),
           end(size.row, i & 2), end(size.column, i & 1),
           end(size.slice, i & 16)});
  }
  for (int64_t k = 0; k < size.channel; ++k) {
    visit({size.image - 1, k, end(size.row, k & 2), end(size.column, k & 1),
           end(size.slice, k & 4)});
    Index edge = anywhere(k);
    if ((k & 2) != 0) {
      edge.row = end(size.row, k & 1);
    } else {
      edge.column = end(size.column, k & 1);
    }
    visit(edge);
    visit(anywhere(k));
  }
  for (int64_t i = 0; i < sample.count; ++i) visit(anywhere(any(size.channel)));
}

}  // namespace

std::string Index::ToString() const {
  return absl::StrCat("[", image, ", ", channel, ", ", row, ", ", column, "]",
                      slice != 0 ? absl::StrCat(" of slice ", slice) : "");
}

Index EndOf(const Shape& shape) {
  const int rank = shape.rank();
  return {shape[0], shape[1], rank >= 4 ? shape[rank - 2] : 1, shape[rank - 1],
          rank == 5 ? shape[2] : 1};
}

void ForEachIndex(const Shape& shape, const Sample& sample,
                  absl::FunctionRef<void(const Index&)> visit) {
  if (shape.num_elements() <= sample.count) {
    VisitAll(EndOf(shape), visit);
  } else {
    VisitSample(EndOf(shape), sample, visit);
  }
}

absl::StatusOr<Shape> OutputShape(const Options& options, const Shape& input,
                                  const Shape& weights) {
  const auto [axes, groups, transposed, algorithm, precision] =
      Generalized(options, weights);
  const int64_t rank = 2 + std::ssize(axes);
  if (rank < 3 || rank > 5 || input.rank() != rank || weights.rank() != rank ||
      groups < 1 || weights[0] % groups != 0 ||
      input[1] != (transposed ? weights[0] : weights[1] * groups)) {
    return Invalid("input ", input, " does not fit weights ", weights, " in ",
                   groups, " groups");
  }
  Shape output = input;
  output[1] = transposed ? weights[1] * groups : weights[0];
  for (int i = 2; i < rank; ++i) {
    const ConvAxis& axis = axes[i - 2];
    if (axis.stride < 1 || axis.dilation < 1) {
      return Invalid("stride and dilation must be positive");
    }
    const int64_t reach = axis.dilation * (weights[i] - 1);
    const int64_t pads = axis.pad_before + axis.pad_after;
    // From the first output, or window, to the last.
    const int64_t distance = transposed
                                 ? (input[i] - 1) * axis.stride + reach - pads
                                 : input[i] - 1 + pads - reach;
    if (distance < 0) {
      return Invalid("weights ", weights,
                     " and the padding leave no output of input ", input);
    }
    output[i] = (transposed ? distance : distance / axis.stride) + 1;
  }
  return output;
}

Offsets::Offsets(const ConstTensorView& tensor) {
  const Index size = EndOf(tensor.shape());
  const int64_t pixels = size.slice * size.row * size.column;
  const bool channels_last = tensor.layout() == Layout::kChannelsLast;
  const int64_t pixel = channels_last ? size.channel : 1;
  step_ = {.image = size.channel * pixels,
           .channel = channels_last ? 1 : pixels,
           .row = size.column * pixel,
           .column = pixel,
           .slice = size.row * size.column * pixel};
}

absl::StatusOr<Geometry> Geometry::Create(
    const Options& options, const ConstTensorView& input,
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
  return Geometry(Generalized(options, weights.shape()), input, weights);
}

Geometry::Geometry(const ConvolutionOptions& options,
                   const ConstTensorView& input, const ConstTensorView& weights)
    : transposed_(options.transposed),
      image_(SizesOf(input.shape())),
      kernel_(SizesOf(weights.shape())),
      group_inputs_(input.shape()[1] / options.groups),
      group_outputs_(transposed_ ? weights.shape()[1]
                                 : weights.shape()[0] / options.groups),
      input_(input),
      weights_(weights) {
  std::ranges::copy_backward(options.axes, axes_.end());
}

}  // namespace strider::reference
