#include "strider/ops/conv_trace.h"

#include <cstdint>

#include "strider/core/arithmetic.h"

namespace strider::internal {

void Describe(const ConvTrace& conv, profiler::Scope& scope) {
  const ConvFilter& filter = conv.filter;
  const FilterAxis& y = filter.y;
  const FilterAxis& x = filter.x;
  scope.AddInput(conv.input);
  scope.AddInput(conv.weights);
  if (conv.has_bias) scope.AddInput({filter.out_channels()}, "float32");
  if (conv.residual != nullptr) scope.AddInput(*conv.residual);
  scope.AddArg("weight shape", conv.weights.shape().dims());
  scope.AddArg("stride", {y.stride, x.stride});
  scope.AddArg("padding",
               {y.pad_before, y.pad_after, x.pad_before, x.pad_after});
  scope.AddArg("dilation", {y.dilation, x.dilation});
  scope.AddArg("groups", filter.groups);
  scope.AddArg("layout", LayoutName(conv.input.layout()));
  scope.AddArg("backend", BackendName(conv.backend));
  scope.AddArg("kernel", conv.kernel);

  const int64_t per_output = 2 * filter.depth() - 1 + (conv.has_bias ? 1 : 0) +
                             (conv.residual != nullptr ? 1 : 0);
  scope.AddFlops(SaturatingProduct(conv.output.num_elements(), per_output));
}

}  // namespace strider::internal
