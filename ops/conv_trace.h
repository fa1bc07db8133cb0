// What a convolution tells the profiler, whatever its element type.

#ifndef STRIDER_OPS_CONV_TRACE_H_
#define STRIDER_OPS_CONV_TRACE_H_

#include <string_view>

#include "strider/core/backend.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv_geometry.h"
#include "strider/profiler/scope.h"

namespace strider::internal {

struct ConvTrace {
  const ConvFilter& filter;
  const ConstTensorView& input;
  const ConstTensorView& weights;
  bool has_bias;
  const ConstTensorView* residual;  // May be null.
  const Shape& output;
  Backend backend;
  std::string_view kernel;
};

// The inputs are listed as PyTorch's are: input, weight, bias, residual.
void Describe(const ConvTrace& conv, profiler::Scope& scope);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CONV_TRACE_H_
