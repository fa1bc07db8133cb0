#include "strider/ops/conv_trace.h"

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "strider/core/arithmetic.h"

namespace strider::internal {

void Describe(const ConvolutionGeometry& geometry, const ConvTrace& conv,
              profiler::Scope& scope) {
  const ConvFilter& filter = geometry.filter;
  scope.AddInput(conv.input);
  scope.AddInput(geometry.weight_shape.dims(), DTypeName(conv.weight_type));
  if (conv.has_bias) scope.AddInput({filter.out_channels()}, "float32");
  if (conv.residual != nullptr) scope.AddInput(*conv.residual);
  scope.AddArg("weight shape", geometry.weight_shape.dims());
  absl::InlinedVector<int64_t, 6> strides;
  absl::InlinedVector<int64_t, 6> pads;
  absl::InlinedVector<int64_t, 6> dilations;
  for (int i = 3 - geometry.rank; i < 3; ++i) {
    const FilterAxis& axis = filter.axis(i);
    strides.push_back(axis.stride);
    pads.insert(pads.end(), {axis.pad_before, axis.pad_after});
    dilations.push_back(axis.dilation);
  }
  scope.AddArg("stride", strides);
  scope.AddArg("padding", pads);
  scope.AddArg("dilation", dilations);
  scope.AddArg("groups", filter.groups);
  scope.AddArg("layout", LayoutName(conv.input.layout()));
  scope.AddArg("backend", BackendName(conv.backend));
  scope.AddArg("kernel", conv.kernel);

  // Every weight meets each pixel of the output or, if transposed, the input.
  const Shape& met = geometry.transposed ? conv.input.shape() : conv.output;
  const int64_t outputs = conv.output.num_elements();
  int64_t flops = SaturatingProduct(met.num_elements() / met[1],
                                    2 * geometry.weight_shape.num_elements());
  // The first product of a sum takes no addition.
  const int64_t extra = (conv.has_bias ? 1 : 0) +
                        (conv.residual != nullptr ? 1 : 0) -
                        (geometry.transposed ? 0 : 1);
  AddSaturating(flops, outputs * extra);
  scope.AddFlops(flops);
}

void Describe(const ConvFilter& filter, const ConvTrace& conv,
              profiler::Scope& scope) {
  Describe({.rank = 2, .weight_shape = filter.weight_shape(), .filter = filter},
           conv, scope);
}

const char* OperatorName(const ConvolutionGeometry& geometry) {
  constexpr const char* kOrdinary[] = {"conv1d", "conv2d", "conv3d"};
  constexpr const char* kTransposed[] = {"conv_transpose1d", "conv_transpose2d",
                                         "conv_transpose3d"};
  return (geometry.transposed ? kTransposed : kOrdinary)[geometry.rank - 1];
}

}  // namespace strider::internal
