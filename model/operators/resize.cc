// Resize, and Upsample before it.

#include "strider/ops/nn/resize.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/table.h"
#include "strider/model/program/traits.h"
#include "strider/ops/nn/reduce.h"

namespace strider::model {
namespace {

using Numbers = std::vector<long double>;

enum class Aspect { kStretch, kNotLarger, kNotSmaller };

// Beyond this, the tables of taps alone would take gigabytes.
constexpr int64_t kLongestAxis = int64_t{1} << 24;

// Opset 11 had to give an empty tensor for an input that is left out.
bool IsGiven(Call& call, int input) {
  if (call.Has(input) && call.shape(input).num_elements() > 0) return true;
  call.Take(input);
  return false;
}

absl::Status CheckCount(const char* name, size_t count, size_t wanted) {
  if (count == wanted) return absl::OkStatus();
  return Invalid("has ", count, " ", name, " but must have ", wanted);
}

class Resizing {
 public:
  explicit Resizing(Call& call)
      : call_(call), input_(call.shape(0)), output_(input_) {
    options.axes.resize(input_.rank());
  }

  // In float32, as exporters and runtimes have it: 0.7 of 10 is 7.
  absl::Status Scale(const Integers& axes, const Numbers& scales) {
    STRIDER_RETURN_IF_ERROR(CheckCount("scales", scales.size(), axes.size()));
    for (size_t i = 0; i < axes.size(); ++i) {
      const auto scale = static_cast<float>(scales[i]);
      if (!(scale > 0))
        return Invalid("a scale is ", scale, " but must be above 0");
      if (scale == 1) continue;
      STRIDER_RETURN_IF_ERROR(
          Set(axes[i], std::floor(scale * input_[axes[i]]), scale));
    }
    return absl::OkStatus();
  }

  absl::Status Fit(const Integers& axes, const Integers& sizes, Aspect aspect) {
    STRIDER_RETURN_IF_ERROR(CheckCount("sizes", sizes.size(), axes.size()));
    std::vector<double> ratios;
    for (size_t i = 0; i < axes.size(); ++i) {
      STRIDER_RETURN_IF_ERROR(Set(axes[i], sizes[i], std::nullopt));
      ratios.push_back(1.0 * sizes[i] / input_[axes[i]]);
    }
    if (aspect == Aspect::kStretch) return absl::OkStatus();
    const double scale = aspect == Aspect::kNotLarger
                             ? std::ranges::min(ratios)
                             : std::ranges::max(ratios);
    for (const int64_t axis : axes) {
      STRIDER_RETURN_IF_ERROR(
          Set(axis, std::floor(scale * input_[axis] + 0.5), scale));
    }
    return absl::OkStatus();
  }

  bool shrinks() const {
    return !std::ranges::equal(output_.dims(), input_.dims(),
                               std::greater_equal());
  }

  absl::StatusOr<Step> Finish() const {
    const DType dtype = call_.dtype(0);
    const bool picks = options.mode == nn::ResizeMode::kNearest;
    if (!picks && dtype != DType::kFloat32 && !IsByte(dtype)) {
      return Unsupported("interpolating ", dtype);
    }
    STRIDER_RETURN_IF_ERROR(output_.ByteSize(dtype).status());
    STRIDER_RETURN_IF_ERROR(CheckCornersAreClear());
    // A weighted sum of the pixels around each output.
    int64_t taps = 1;
    for (int i = 0; i < input_.rank() && !picks; ++i) {
      if (input_[i] == output_[i]) continue;
      taps = SaturatingProduct(taps, TapsAlong(i));
    }
    const int64_t flops = picks ? 0 : SaturatingProduct(2, taps) - 1;
    return Step{op::Resize{options, !shrinks()},
                {{dtype, output_}},
                {.flops = SaturatingProduct(output_.num_elements(), flops)}};
  }

  nn::ResizeOptions options;

 private:
  // Antialiasing widens the filter by as much as the axis shrinks.
  int64_t TapsAlong(int axis) const {
    const int64_t taps = options.mode == nn::ResizeMode::kLinear ? 2 : 4;
    if (!options.antialias || output_[axis] == 0) return taps;
    const int64_t input = input_[axis];
    return std::max(taps,
                    std::min(input, CeilDiv(taps * input, output_[axis])));
  }

  // ONNX's releases disagree on where the last corner is: at the fractional
  // size, or at the whole one.
  absl::Status CheckCornersAreClear() const {
    if (options.coordinates != nn::ResizeCoordinates::kAlignCorners)
      return absl::OkStatus();
    for (int i = 0; i < input_.rank(); ++i) {
      const std::optional<double> scale = options.axes[i].scale;
      if (scale && output_[i] > 1 &&
          std::abs(*scale * input_[i] / output_[i] - 1) > 1e-6) {
        return Unsupported(
            "align_corners with a scale that gives no whole size; give sizes");
      }
    }
    return absl::OkStatus();
  }

  absl::Status Set(int64_t axis, double size, std::optional<double> scale) {
    if (size == input_[axis] && !scale) return absl::OkStatus();
    STRIDER_RETURN_IF_ERROR(
        CheckRange("an output's size", size, 0, kLongestAxis));
    if (size > 0 && input_[axis] == 0) {
      return Invalid("axis ", axis, " of ", input_, " has nothing to resize");
    }
    output_[axis] = static_cast<int64_t>(size);
    options.axes[axis].scale = scale;
    return absl::OkStatus();
  }

  const Call& call_;
  const Shape& input_;
  Shape output_;
};

// And Resize before opset 11.
absl::StatusOr<Step> BindUpsample(Call& call) {
  Resizing resizing(call);
  Numbers scales = {1, 1, call.Float("height_scale", 0),
                    call.Float("width_scale", 0)};
  if (call.Has(1)) {
    STRIDER_ASSIGN_OR_RETURN(scales, call.Numbers("scales", 1));
  } else if (const auto list = call.Get<std::vector<float>>("scales")) {
    scales.assign(list->begin(), list->end());
  }
  STRIDER_RETURN_IF_ERROR(
      resizing.Scale(Axes(0, call.shape(0).rank()), scales));
  STRIDER_ASSIGN_OR_RETURN(
      const bool linear,
      call.Choice<bool>("mode", "nearest", {"nearest", "linear", "bilinear"}));
  nn::ResizeOptions& options = resizing.options;
  if (linear) options.mode = nn::ResizeMode::kLinear;
  options.coordinates = nn::ResizeCoordinates::kAsymmetric;
  options.rounding = nn::NearestRounding::kFloor;
  if (linear || !resizing.shrinks()) return resizing.Finish();

  // The axes that shrink round up, and the others down.
  Expansion e(call);
  const ValueId all = e.Fixed(ConstantWith(
      {std::ssize(scales)}, std::vector<float>(scales.begin(), scales.end())));
  ValueId x = e.Input(0);
  for (const auto& [bound, rounding] :
       {std::pair("Min", "ceil"), std::pair("Max", "floor")}) {
    x = e.Op("Resize", {x, kNoValue, e.Op(bound, {all, e.Scalar(1)})},
             {{"coordinate_transformation_mode", "asymmetric"},
              {"nearest_mode", rounding}});
  }
  return e.Finish({x});
}

absl::Status ReadMethod(Call& call, nn::ResizeOptions& options) {
  STRIDER_ASSIGN_OR_RETURN(
      options.mode, call.Choice<nn::ResizeMode>(
                        "mode", "nearest", {"nearest", "linear", "cubic"}));
  STRIDER_ASSIGN_OR_RETURN(
      options.coordinates,
      call.Choice<nn::ResizeCoordinates>(
          "coordinate_transformation_mode", "half_pixel",
          {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
           "align_corners", "asymmetric", "tf_half_pixel_for_nn",
           "tf_crop_and_resize"}));
  STRIDER_ASSIGN_OR_RETURN(
      options.rounding,
      call.Choice<nn::NearestRounding>(
          "nearest_mode", "round_prefer_floor",
          {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  options.cubic_coefficient = call.Float("cubic_coeff_a", -0.75F);
  options.exclude_outside = call.Flag("exclude_outside");
  options.antialias = call.Flag("antialias");
  options.extrapolation_value = call.Float("extrapolation_value", 0);
  return absl::OkStatus();
}

absl::StatusOr<Step> BindResize(Call& call) {
  if (call.opset() < 11) return BindUpsample(call);
  Resizing resizing(call);
  nn::ResizeOptions& options = resizing.options;
  STRIDER_RETURN_IF_ERROR(ReadMethod(call, options));
  STRIDER_ASSIGN_OR_RETURN(
      const Aspect aspect,
      call.Choice<Aspect>("keep_aspect_ratio_policy", "stretch",
                          {"stretch", "not_larger", "not_smaller"}));
  const int rank = call.shape(0).rank();
  Integers axes = call.Get<Integers>("axes").value_or(Axes(0, rank));
  STRIDER_RETURN_IF_ERROR(nn::ReducedShape(call.shape(0), axes, true).status());
  for (int64_t& axis : axes) axis += axis < 0 ? rank : 0;

  const bool by_scales = IsGiven(call, 2);
  if (by_scales == IsGiven(call, 3)) {
    return Invalid("must have either scales or sizes");
  }
  if (by_scales) {
    STRIDER_ASSIGN_OR_RETURN(const Numbers scales, call.Numbers("scales", 2));
    STRIDER_RETURN_IF_ERROR(resizing.Scale(axes, scales));
  } else {
    STRIDER_ASSIGN_OR_RETURN(const Integers sizes, call.List("sizes", 3));
    STRIDER_RETURN_IF_ERROR(resizing.Fit(axes, sizes, aspect));
  }
  if (options.coordinates == nn::ResizeCoordinates::kTfCropAndResize &&
      IsGiven(call, 1)) {
    STRIDER_ASSIGN_OR_RETURN(const Numbers roi, call.Numbers("roi", 1));
    STRIDER_RETURN_IF_ERROR(
        CheckCount("roi values", roi.size(), 2 * axes.size()));
    for (size_t i = 0; i < axes.size(); ++i) {
      options.axes[axes[i]].roi_start = roi[i];
      options.axes[axes[i]].roi_end = roi[i + axes.size()];
    }
  }
  call.Take(1);
  return resizing.Finish();
}

// Name, bind function, fewest and most inputs, float and learnable inputs.
constexpr Operator kOperators[] = {
    {"Resize", BindResize, 1, 4, 0, 1},
    {"Upsample", BindUpsample, 1, 2, 0, 1},
};

}  // namespace

absl::Span<const Operator> ResizeOperators() { return kOperators; }

}  // namespace strider::model
