// Turns Resize's options into taps. cpu/resample.cc applies them.

#include "strider/ops/nn/resize.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "strider/core/status_macros.h"
#include "strider/ops/nn/cpu/checks.h"
#include "strider/ops/nn/cpu/resample.h"
#include "strider/profiler/scope.h"

namespace strider::nn {
namespace {

using internal::AxisTaps;

constexpr int64_t kMaxTaps = int64_t{1} << 26;

class AxisGeometry {
 public:
  AxisGeometry(const ResizeOptions& options, const ResizeAxis& axis,
               int64_t input, int64_t output)
      : options_(options),
        axis_(axis),
        input_(static_cast<double>(input)),
        output_(static_cast<double>(output)) {}

  bool IsIdentity() const {
    return input_ == output_ && axis_.scale.value_or(1) == 1 &&
           (!Crops() || (axis_.roi_start == 0 && axis_.roi_end == 1));
  }
  bool Interpolates() const {
    return options_.mode != ResizeMode::kNearest && !IsIdentity();
  }
  bool IsOutside(double x) const {
    return Crops() && (x < 0 || x > input_ - 1);
  }

  // The most inputs under the filter, counting those beyond the edges.
  double Footprint() const {
    return Interpolates() ? std::ceil(2 * Radius()) : 1;
  }
  double Radius() const {
    return (options_.mode == ResizeMode::kCubic ? 2 : 1) * Stretch();
  }

  // Where output i lies. Each rule divides once, so that a tie stays exact.
  double Position(double i) const {
    if (IsIdentity()) return i;
    switch (options_.coordinates) {
      case ResizeCoordinates::kHalfPixel:
        break;
      case ResizeCoordinates::kHalfPixelSymmetric:
        return Unscaled(i + 0.5 - output_ / 2) + (input_ - 1) / 2;
      case ResizeCoordinates::kPytorchHalfPixel:
        if (output_ == 1) return 0;
        break;
      case ResizeCoordinates::kAlignCorners:
        return output_ == 1 ? 0 : i * (input_ - 1) / (output_ - 1);
      case ResizeCoordinates::kAsymmetric:
        return Unscaled(i);
      case ResizeCoordinates::kTfHalfPixelForNn:
        return Unscaled(i + 0.5);
      case ResizeCoordinates::kTfCropAndResize: {
        const double start = axis_.roi_start * (input_ - 1);
        const double end = axis_.roi_end * (input_ - 1);
        return output_ == 1 ? (start + end) / 2
                            : start + i * (end - start) / (output_ - 1);
      }
    }
    return Unscaled(i + 0.5) - 0.5;
  }

  double Nearest(double x) const {
    switch (options_.rounding) {
      case NearestRounding::kPreferFloor:
        return std::ceil(x - 0.5);
      case NearestRounding::kPreferCeil:
        return std::floor(x + 0.5);
      case NearestRounding::kFloor:
        return std::floor(x);
      case NearestRounding::kCeil:
        break;
    }
    return std::ceil(x);
  }

  // Of the input at `index`, for an output at `x`, before normalizing.
  double Weight(double index, double x) const {
    if (options_.exclude_outside && (index < 0 || index >= input_)) return 0;
    const double d = std::abs(index - x) / Stretch();
    if (options_.mode == ResizeMode::kLinear) return std::max(0.0, 1 - d);
    const double a = options_.cubic_coefficient;
    if (d < 1) return (d - 1) * (((a + 2) * d - 1) * d - 1);
    return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
  }

 private:
  bool Crops() const {
    return options_.coordinates == ResizeCoordinates::kTfCropAndResize;
  }
  double Unscaled(double x) const {
    return axis_.scale ? x / *axis_.scale : x * input_ / output_;
  }
  double Stretch() const {
    return options_.antialias ? std::max(1.0, Unscaled(1)) : 1;
  }

  const ResizeOptions& options_;
  const ResizeAxis axis_;
  const double input_;
  const double output_;
};

AxisTaps TapsOf(const AxisGeometry& geometry, int64_t input, int64_t output) {
  const auto footprint = static_cast<int64_t>(geometry.Footprint());
  AxisTaps axis(input, output, std::min(footprint, input));
  axis.identity = geometry.IsIdentity();
  const auto limited = [](double index, int64_t last) {
    return static_cast<int32_t>(std::clamp<double>(index, 0, last));
  };
  std::vector<double> weights;
  for (int64_t i = 0; i < output; ++i) {
    const double x = geometry.Position(static_cast<double>(i));
    if (!geometry.IsOutside(x)) {
      if (axis.end == 0) axis.begin = i;
      axis.end = i + 1;
    }
    if (!geometry.Interpolates()) {
      axis.first[i] = limited(geometry.Nearest(x), input - 1);
      axis.weight(0, i) = 1;
      continue;
    }
    // Any further out, and all the taps would still fall on the edge.
    const double radius = geometry.Radius();
    const double centre = std::clamp(x, -radius - 1, input + radius);
    const double start = std::floor(centre - radius) + 1;
    axis.first[i] = limited(start, input - axis.taps);
    weights.assign(axis.taps, 0);
    for (int64_t tap = 0; tap < footprint; ++tap) {
      weights[limited(start + tap, input - 1) - axis.first[i]] +=
          geometry.Weight(start + tap, centre);
    }
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (int64_t tap = 0; sum != 0 && tap < axis.taps; ++tap) {
      axis.weight(tap, i) = static_cast<float>(weights[tap] / sum);
    }
  }
  return axis;
}

absl::Status CheckOptions(const ResizeOptions& options, const Shape& input) {
  const auto check = [](const char* name, auto value, auto last) {
    return CheckRange(name, static_cast<int>(value), 0, static_cast<int>(last));
  };
  STRIDER_RETURN_IF_ERROR(check("mode", options.mode, ResizeMode::kCubic));
  STRIDER_RETURN_IF_ERROR(check("coordinates", options.coordinates,
                                ResizeCoordinates::kTfCropAndResize));
  STRIDER_RETURN_IF_ERROR(
      check("rounding", options.rounding, NearestRounding::kCeil));
  if (!std::isfinite(options.cubic_coefficient)) {
    return Invalid("the cubic coefficient is ", options.cubic_coefficient,
                   " but must be finite");
  }
  if (!options.axes.empty() && std::ssize(options.axes) != input.rank()) {
    return Invalid("the options have ", options.axes.size(),
                   " axes but must have none or the ", input.rank(),
                   " of shape ", input);
  }
  for (const ResizeAxis& axis : options.axes) {
    if (axis.scale && !(std::isfinite(*axis.scale) && *axis.scale > 0)) {
      return Invalid("a scale is ", *axis.scale,
                     " but must be positive and finite");
    }
    if (!std::isfinite(axis.roi_start) || !std::isfinite(axis.roi_end)) {
      return Invalid("a region of interest is from ", axis.roi_start, " to ",
                     axis.roi_end, " but must be finite");
    }
  }
  return absl::OkStatus();
}

// The nearest integer of the type, or 0 for NaN.
template <typename T>
T Saturated(float value) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<float>(Limits::min())) return Limits::min();
  if (value >= static_cast<float>(Limits::max())) return Limits::max();
  return static_cast<T>(std::rint(value));
}

// `value` as an element of `dtype`, in the first bytes of the result.
uint64_t AsElement(float value, DType dtype) {
  const auto bytes = [](auto element) {
    uint64_t word = 0;
    std::memcpy(&word, &element, sizeof(element));
    return word;
  };
  switch (dtype) {
    case DType::kFloat32:
      break;
    case DType::kUInt8:
      return bytes(Saturated<uint8_t>(value));
    case DType::kInt8:
      return bytes(Saturated<int8_t>(value));
    case DType::kInt32:
      return bytes(Saturated<int32_t>(value));
    case DType::kInt64:
      return bytes(Saturated<int64_t>(value));
    case DType::kBool:
      return bytes(value != 0);
  }
  return bytes(value);
}

}  // namespace

absl::StatusOr<Resize> Resize::Create(const ResizeOptions& options,
                                      const Shape& input, const Shape& output) {
  STRIDER_RETURN_IF_ERROR(ValidShape("input", input).status());
  STRIDER_RETURN_IF_ERROR(ValidShape("output", output).status());
  STRIDER_RETURN_IF_ERROR(CheckOptions(options, input));
  const auto refuse = [&](const char* reason) {
    return Invalid("cannot resize ", input, " to ", output, ": ", reason);
  };
  if (output.rank() != input.rank()) return refuse("the ranks must be equal");

  std::vector<AxisGeometry> axes;
  double taps = 0;
  for (int i = 0; output.num_elements() > 0 && i < input.rank(); ++i) {
    if (input[i] == 0) return refuse("there is no element to read");
    axes.emplace_back(options,
                      options.axes.empty() ? ResizeAxis{} : options.axes[i],
                      input[i], output[i]);
    taps += axes.back().Footprint() * static_cast<double>(output[i]);
    if (input[i] > kMaxTaps || taps > kMaxTaps) {
      return refuse("each axis, and the taps of all, are limited to 2^26");
    }
  }
  auto plan = std::make_shared<internal::ResizePlan>();
  *plan = {.input = input,
           .output = output,
           .nearest = options.mode == ResizeMode::kNearest,
           .extrapolation_value = options.extrapolation_value};
  for (int i = 0; i < std::ssize(axes); ++i) {
    plan->axes.push_back(TapsOf(axes[i], input[i], output[i]));
  }
  return Resize(std::move(plan));
}

absl::Status Resize::Run(Context& context, const ConstTensorView& input,
                         const TensorView& output) const {
  STRIDER_RETURN_IF_ERROR(internal::CheckMove(input, output, plan_->output));
  STRIDER_RETURN_IF_ERROR(CheckShape("input", input.shape(), plan_->input));
  const DType dtype = input.dtype();
  if (!plan_->nearest && dtype != DType::kFloat32 && dtype != DType::kUInt8 &&
      dtype != DType::kInt8) {
    return Invalid("input is ", dtype,
                   " but must be float32, uint8 or int8 to be interpolated");
  }
  profiler::Scope scope("resize", profiler::Category::kOperator);
  scope.AddInput(input);
  return Resample(context, "resize", *plan_,
                  {.fill = AsElement(plan_->extrapolation_value, dtype)}, input,
                  output);
}

}  // namespace strider::nn
