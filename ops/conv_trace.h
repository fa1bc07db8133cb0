// What a convolution tells the profiler, whatever its element type.

#ifndef STRIDER_OPS_CONV_TRACE_H_
#define STRIDER_OPS_CONV_TRACE_H_

#include <string_view>

#include "strider/core/backend.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/convolution_geometry.h"
#include "strider/profiler/scope.h"

namespace strider::internal {

struct ConvTrace {
  const ConstTensorView& input;
  DType weight_type;
  bool has_bias;
  const ConstTensorView* residual;  // May be null.
  const Shape& output;
  Backend backend;
  std::string_view kernel;
};

// The inputs are listed as PyTorch's are: input, weight, bias, residual.
void Describe(const ConvolutionGeometry& geometry, const ConvTrace& conv,
              profiler::Scope& scope);
// Of a 2-D operator.
void Describe(const ConvFilter& filter, const ConvTrace& conv,
              profiler::Scope& scope);

// PyTorch's, such as "conv3d" or "conv_transpose1d".
const char* OperatorName(const ConvolutionGeometry& geometry);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CONV_TRACE_H_
