// What detectors do after their convolutions.

#include <algorithm>
#include <utility>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/model/cpu/selection.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

absl::StatusOr<Step> BindNonZero(Call& call) {
  // It is how old exporters count from 0.
  constexpr int64_t kMostToFold = 1 << 20;
  if (!call.constant(0) || call.shape(0).num_elements() > kMostToFold) {
    return Step{op::NonZero{}};
  }
  STRIDER_ASSIGN_OR_RETURN(const Tensor input, call.Take(0)->Load());
  STRIDER_ASSIGN_OR_RETURN(Tensor positions, FindNonZero(input));
  const ConstantPtr result = ConstantOf(std::move(positions));
  return Step{op::Fill{result}, {result->type}};
}

absl::StatusOr<Step> BindNonMaxSuppression(Call& call) {
  const Shape& boxes = call.shape(0);
  const Shape& scores = call.shape(1);
  if (scores.rank() != 3 || boxes != Shape{scores[0], scores[2], 4}) {
    return Invalid(
        "boxes are ", boxes, " and scores ", scores,
        " but must be images x boxes x 4 and images x classes x boxes");
  }
  op::NonMaxSuppression op = {call.Flag("center_point_box")};
  STRIDER_ASSIGN_OR_RETURN(
      const Integers most,
      call.List("max_output_boxes_per_class", 2, Integers{}));
  if (!most.empty()) op.most = most[0];
  if (call.Has(3)) {
    STRIDER_ASSIGN_OR_RETURN(op.iou_threshold, call.Number("iou_threshold", 3));
    STRIDER_RETURN_IF_ERROR(
        CheckRange("iou_threshold", op.iou_threshold, 0, 1));
  }
  if (call.Has(4)) {
    STRIDER_ASSIGN_OR_RETURN(op.score_threshold,
                             call.Number("score_threshold", 4));
  }
  return Step{op};
}

absl::StatusOr<Step> BindRoiAlign(Call& call) {
  const Shape& images = call.shape(0);
  const Shape& regions = call.shape(1);
  const Shape& owners = call.shape(2);
  if (images.rank() != 4 || images[2] < 1 || images[3] < 1 ||
      owners.rank() != 1 || regions != Shape{owners[0], 4} ||
      call.dtype(2) != DType::kInt64) {
    return Invalid("inputs are ", images, ", ", regions, " and ", call.dtype(2),
                   " ", owners, " but must be images, R x 4 and R of int64");
  }
  op::RoiAlign op = {.samples = call.Int("sampling_ratio", 0),
                     .scale = call.Float("spatial_scale", 1)};
  STRIDER_ASSIGN_OR_RETURN(op.is_max,
                           call.Choice<bool>("mode", "avg", {"avg", "max"}));
  STRIDER_ASSIGN_OR_RETURN(
      op.half_pixel,
      call.Choice<bool>("coordinate_transformation_mode",
                        call.opset() < 16 ? "output_half_pixel" : "half_pixel",
                        {"output_half_pixel", "half_pixel"}));
  Shape output = {owners[0], images[1], 0, 0};
  STRIDER_ASSIGN_OR_RETURN(output[2], call.Positive("output_height", 1));
  STRIDER_ASSIGN_OR_RETURN(output[3], call.Positive("output_width", 1));
  STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
  const int64_t side = std::max<int64_t>(1, op.samples);
  return Step{op,
              {{DType::kFloat32, output}},
              {.flops = SaturatingProduct(8 * output.num_elements(),
                                          SaturatingProduct(side, side))}};
}

absl::StatusOr<Step> BindGridSample(Call& call) {
  const Shape& images = call.shape(0);
  const Shape& grid = call.shape(1);
  const int axes = images.rank() - 2;
  if (axes < 1 || grid.rank() != images.rank() || grid[0] != images[0] ||
      grid[axes + 1] != axes || SizeOfAxes(images, 2, images.rank()) == 0) {
    return Invalid("grid ", grid, " does not hold points in ", images);
  }
  if (axes > 3) return Unsupported(axes, "-D");
  op::GridSample op = {.align_corners = call.Flag("align_corners")};
  const bool old = call.String("mode", "").starts_with("bi");
  STRIDER_ASSIGN_OR_RETURN(op.mode, call.Choice<nn::ResizeMode>(
                                        "mode", "linear",
                                        {"nearest", old ? "bilinear" : "linear",
                                         old ? "bicubic" : "cubic"}));
  STRIDER_ASSIGN_OR_RETURN(op.outside, call.Choice<op::GridSample::Outside>(
                                           "padding_mode", "zeros",
                                           {"zeros", "border", "reflection"}));
  Shape output = images;
  for (int i = 0; i < axes; ++i) output[i + 2] = grid[i + 1];
  STRIDER_RETURN_IF_ERROR(output.ByteSize(DType::kFloat32).status());
  const int64_t taps = int64_t{1} << (static_cast<int>(op.mode) * axes);
  return Step{
      op,
      {{DType::kFloat32, output}},
      {.flops = SaturatingProduct(output.num_elements(), 2 * taps - 1)}};
}

// Name, bind function, fewest and most inputs, float and learnable inputs.
constexpr Operator kOperators[] = {
    {"GridSample", BindGridSample, 2, 2, 2, 1},
    {"NonMaxSuppression", BindNonMaxSuppression, 2, 5, 2, 0},
    {"NonZero", BindNonZero, 1, 1, 0, 0},
    {"RoiAlign", BindRoiAlign, 3, 3, 2, 1},
};

}  // namespace

absl::Span<const Operator> DetectionOperators() { return kOperators; }

}  // namespace strider::model
