#include "strider/reference/conv.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_format.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::reference {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool IsFloat(const std::optional<ConstTensorView>& tensor) {
  return !tensor || tensor->dtype() == DType::kFloat32;
}

absl::StatusOr<Geometry> GeometryOf(const Conv& conv, const Shape& output,
                                    DType output_type) {
  if (!IsFloat(conv.input) || !IsFloat(conv.weights) || !IsFloat(conv.bias) ||
      !IsFloat(conv.residual) || output_type != DType::kFloat32) {
    return Invalid("every tensor must be float32");
  }
  return Geometry::Create(conv.options, conv.input, conv.weights, conv.bias,
                          conv.residual, output);
}

Element Evaluate(const Conv& conv, const Geometry& geometry, const Index& at) {
  double value = 0;
  double magnitude = 0;
  const auto add = [&](double term) {
    value += term;
    magnitude += std::abs(term);
  };
  const float* input = conv.input.data<float>();
  const float* weights = conv.weights.data<float>();
  geometry.ForEachProduct(at, [&](int64_t x, int64_t w) {
    add(static_cast<double>(input[x]) * weights[w]);
  });
  if (conv.bias) add(conv.bias->data<float>()[at.channel]);
  if (conv.residual) {
    add(conv.residual->data<float>()[Offsets(*conv.residual).Of(at)]);
  }
  if (value < conv.min) value = conv.min;
  if (value > conv.max) value = conv.max;
  return {value, magnitude};
}

double Distance(double actual, double expected) {
  if (std::isfinite(actual) && std::isfinite(expected)) {
    return std::abs(actual - expected);
  }
  const bool both_nan = std::isnan(actual) && std::isnan(expected);
  return both_nan || actual == expected ? 0 : kInfinity;
}

// No error is no error, even on a scale of zero.
double Relative(double error, double scale) {
  if (error == 0) return 0;
  return scale > 0 ? error / scale : kInfinity;
}

}  // namespace

absl::StatusOr<Element> ElementAt(const Conv& conv, const Index& at) {
  STRIDER_ASSIGN_OR_RETURN(
      const Shape shape,
      OutputShape(conv.options, conv.input.shape(), conv.weights.shape()));
  STRIDER_ASSIGN_OR_RETURN(const Geometry geometry,
                           GeometryOf(conv, shape, DType::kFloat32));
  const Index end = EndOf(shape);
  if (std::min({at.image, at.channel, at.row, at.column, at.slice}) < 0 ||
      at.image >= end.image || at.channel >= end.channel || at.row >= end.row ||
      at.column >= end.column || at.slice >= end.slice) {
    return absl::OutOfRangeError(at.ToString() + " is outside " +
                                 shape.ToString());
  }
  return Evaluate(conv, geometry, at);
}

absl::Status Compute(const Conv& conv, const TensorView& output) {
  STRIDER_ASSIGN_OR_RETURN(const Geometry geometry,
                           GeometryOf(conv, output.shape(), output.dtype()));
  const Offsets offsets(output);
  ForEachIndex(output.shape(), {}, [&](const Index& at) {
    output.data<float>()[offsets.Of(at)] =
        static_cast<float>(Evaluate(conv, geometry, at).value);
  });
  return absl::OkStatus();
}

std::string Comparison::ToString() const {
  return absl::StrFormat(
      "relative L2 error %.3g (bound %g); output %s is %.9g for %.9g, off by "
      "%.3g of its channel's magnitude (bound %g)",
      relative_l2, kRelativeL2Bound, index.ToString(), actual, expected,
      worst_element, kElementBound);
}

absl::StatusOr<Comparison> Compare(const Conv& conv,
                                   const ConstTensorView& output,
                                   const Sample& sample) {
  STRIDER_ASSIGN_OR_RETURN(const Geometry geometry,
                           GeometryOf(conv, output.shape(), output.dtype()));
  const Offsets offsets(output);
  // Each channel's worst element, with its error not yet scaled.
  std::vector<Comparison> channels(output.shape()[1]);
  std::vector<double> magnitudes(channels.size());
  double error_squares = 0;
  double value_squares = 0;
  ForEachIndex(output.shape(), sample, [&](const Index& at) {
    const auto [expected, magnitude] = Evaluate(conv, geometry, at);
    const double actual = output.data<float>()[offsets.Of(at)];
    const double error = Distance(actual, expected);
    error_squares += error * error;
    if (std::isfinite(expected)) value_squares += expected * expected;
    if (std::isfinite(magnitude)) {
      magnitudes[at.channel] = std::max(magnitudes[at.channel], magnitude);
    }
    if (error > channels[at.channel].worst_element) {
      channels[at.channel] = {0, error, at, actual, expected};
    }
  });

  Comparison result;
  for (size_t k = 0; k < channels.size(); ++k) {
    Comparison& channel = channels[k];
    channel.worst_element = Relative(channel.worst_element, magnitudes[k]);
    if (channel.worst_element > result.worst_element) result = channel;
  }
  result.relative_l2 = std::sqrt(Relative(error_squares, value_squares));
  return result;
}

}  // namespace strider::reference
