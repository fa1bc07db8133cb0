#include "strider/ops/convolution_geometry.h"

#include <algorithm>
#include <iterator>

#include "strider/core/arithmetic.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"

namespace strider::internal {
namespace {

// Each output phase has a bias of its own, and may be a sub-convolution.
constexpr int64_t kMaxPhases = int64_t{1} << 16;
constexpr int64_t kMaxPhaseChannels = int64_t{1} << 24;

const AxisNames& NamesOf(int rank, int axis) {
  static constexpr AxisNames kLength = {"length", "before", "after"};
  return rank == 1 ? kLength : kAxisNames[axis];
}

absl::Status CheckPhases(const ConvFilter& filter) {
  const int64_t phases =
      SaturatingProduct(filter.z.stride, filter.y.stride * filter.x.stride);
  const int64_t limit = std::clamp<int64_t>(
      kMaxPhaseChannels / filter.out_channels(), 1, kMaxPhases);
  if (phases <= limit) return absl::OkStatus();
  return Invalid("the strides multiply to ", phases, " but the limit is ",
                 limit, " for a transposed convolution with ",
                 filter.out_channels(), " output channels");
}

absl::StatusOr<int64_t> TransposedSize(const char* name, const FilterAxis& axis,
                                       int64_t input) {
  if (input == 0)
    return Invalid("input ", name, " is 0 but must be at least 1");
  // Far beyond any shape, but with room for the span and the pads.
  const int64_t full =
      std::min(SaturatingProduct(input - 1, axis.stride), int64_t{1} << 62) +
      axis.span();
  const int64_t size = full - axis.pad_before - axis.pad_after;
  if (size >= 1) return size;
  return Invalid("pads of ", axis.pad_before, " and ", axis.pad_after,
                 " leave nothing of the output ", name, " ", full);
}

}  // namespace

absl::StatusOr<ConvolutionGeometry> ConvolutionGeometry::Create(
    const ConvolutionOptions& options, const Shape& weights) {
  STRIDER_RETURN_IF_ERROR(
      CheckRange("the number of axes", std::ssize(options.axes), 1, 3));
  const int rank = static_cast<int>(options.axes.size());
  const bool transposed = options.transposed;
  STRIDER_RETURN_IF_ERROR(CheckSize("weight", weights));
  const char* outer = transposed ? "input channels" : "output channels";
  if (weights.rank() != rank + 2 || weights.num_elements() == 0) {
    return Invalid("weight has shape ", weights, " but must have ", rank + 2,
                   " positive dimensions: ", outer, ", ",
                   transposed ? "output" : "input",
                   " channels of a group, and a kernel size for each axis");
  }
  if (options.groups < 1 || weights[0] % options.groups != 0) {
    return Invalid("groups is ", options.groups,
                   " but must be positive and divide the ", weights[0], " ",
                   outer);
  }
  const int64_t share = weights[0] / options.groups;
  ConvFilter filter = {.groups = options.groups,
                       .group_inputs = transposed ? share : weights[1],
                       .group_outputs = transposed ? weights[1] : share};
  for (int i = 0; i < rank; ++i) {
    const ConvAxis& given = options.axes[i];
    const int axis = 3 - rank + i;
    STRIDER_ASSIGN_OR_RETURN(
        filter.axis(axis),
        CheckedAxis(NamesOf(rank, axis),
                    {weights[2 + i], given.stride, given.dilation,
                     given.pad_before, given.pad_after},
                    /*signed_pads=*/transposed));
  }
  if (transposed) STRIDER_RETURN_IF_ERROR(CheckPhases(filter));
  return ConvolutionGeometry{
      rank, transposed, options.algorithm, options.precision, weights, filter};
}

absl::StatusOr<ConvolutionGeometry> ConvolutionGeometry::Create(
    const ConvolutionOptions& options, const ConstTensorView& weights,
    DType weight_type, const std::optional<ConstTensorView>& bias) {
  STRIDER_RETURN_IF_ERROR(CheckView("weight", weights, weight_type));
  STRIDER_ASSIGN_OR_RETURN(ConvolutionGeometry geometry,
                           Create(options, weights.shape()));
  STRIDER_RETURN_IF_ERROR(CheckBias(bias, geometry.filter.out_channels()));
  return geometry;
}

absl::StatusOr<Shape> ConvolutionGeometry::OutputShape(
    const Shape& input) const {
  constexpr const char* kSizes[] = {"L", "H, W", "D, H, W"};
  if (input.rank() != rank + 2) {
    return Invalid("input has shape ", input, " but must have ", rank + 2,
                   " dimensions: N, C, ", kSizes[rank - 1]);
  }
  STRIDER_RETURN_IF_ERROR(filter.CheckInput(input));
  Shape output = input;
  output[1] = filter.out_channels();
  const auto size_of = transposed ? TransposedSize : OutputSize;
  for (int i = 0; i < rank; ++i) {
    const int axis = 3 - rank + i;
    STRIDER_ASSIGN_OR_RETURN(
        output[2 + i],
        size_of(NamesOf(rank, axis).size, filter.axis(axis), input[2 + i]));
  }
  STRIDER_RETURN_IF_ERROR(CheckSize("output", output));
  return output;
}

absl::Status ConvolutionGeometry::CheckRun(const ConstTensorView& input,
                                           const ConstTensorView& output,
                                           const ConstTensorView* residual,
                                           const Extras* extras) const {
  STRIDER_ASSIGN_OR_RETURN(const Shape expected, OutputShape(input.shape()));
  return CheckOperands(input, output, expected, residual, extras);
}

ConvOptions ConvolutionGeometry::PlanarOptions() const {
  const FilterAxis& y = filter.y;
  const FilterAxis& x = filter.x;
  return {.stride = {y.stride, x.stride},
          .padding = {y.pad_before, y.pad_after, x.pad_before, x.pad_after},
          .dilation = {y.dilation, x.dilation},
          .groups = filter.groups,
          .algorithm = algorithm,
          .precision = precision};
}

absl::Status ConvolutionGeometry::CheckBackend(Backend backend) const {
  if (backend == Backend::kNative) return absl::OkStatus();
  return Unsupported("backend ", BackendName(backend), " does not have ",
                     transposed ? "transposed" : "3-D", " convolution");
}

Shape WithHeight(const Shape& shape) {
  return shape.rank() == 3 ? Shape{shape[0], shape[1], 1, shape[2]} : shape;
}

}  // namespace strider::internal
