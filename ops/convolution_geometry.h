// The checked geometry of a Convolution or a QuantizedConvolution.

#ifndef STRIDER_OPS_CONVOLUTION_GEOMETRY_H_
#define STRIDER_OPS_CONVOLUTION_GEOMETRY_H_

#include <optional>

#include "absl/status/statusor.h"
#include "strider/core/backend.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/convolution_options.h"

namespace strider::internal {

struct ConvolutionGeometry {
  static absl::StatusOr<ConvolutionGeometry> Create(
      const ConvolutionOptions& options, const Shape& weights);
  // Also checks the views of the weights and the float bias.
  static absl::StatusOr<ConvolutionGeometry> Create(
      const ConvolutionOptions& options, const ConstTensorView& weights,
      DType weight_type, const std::optional<ConstTensorView>& bias);

  absl::StatusOr<Shape> OutputShape(const Shape& input) const;

  // As ConvFilter's.
  absl::Status CheckRun(const ConstTensorView& input,
                        const ConstTensorView& output,
                        const ConstTensorView* residual,
                        const Extras* extras) const;

  // Whether a 2-D operator computes it, given these options and WithHeight() of
  // every tensor.
  bool is_planar() const { return rank < 3 && !transposed; }
  ConvOptions PlanarOptions() const;

  // Of a form that is not planar: refuses any backend but the native one.
  absl::Status CheckBackend(Backend backend) const;

  int rank;  // The number of spatial axes.
  bool transposed;
  ConvAlgorithm algorithm;
  Precision precision;
  Shape weight_shape;
  // With the strides and pads as given, even if they are transposed.
  ConvFilter filter;
};

// {N, C, L} as {N, C, 1, L}, which in either layout is the same memory. Any
// other rank is left as it is.
Shape WithHeight(const Shape& shape);

template <typename Void>
BasicTensorView<Void> WithHeight(const BasicTensorView<Void>& view) {
  return {view.raw_data(), view.dtype(), WithHeight(view.shape()),
          view.layout(), view.device()};
}

}  // namespace strider::internal

#endif  // STRIDER_OPS_CONVOLUTION_GEOMETRY_H_
