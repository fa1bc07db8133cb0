// Strider's own operators, through their public interface.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_NATIVE_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_NATIVE_H_

#include "strider/benchmarks/convolution/backend.h"

namespace strider::bench {

Contenders CreateNative(Problem& problem, Context& context);

// On the XNNPACK backend, with the tensors that it likes.
Contenders CreateXnnpack(Problem& problem, Context& context);

// On the first GPU, with their tensors already there.
Contenders CreateCuda(Problem& problem, Context& context);

// The context for `options.backend` that `owner` keeps, so that one set of
// threads, or one stream and cuDNN handle, serves all the layers.
absl::StatusOr<Context*> KeptContext(Context& owner,
                                     const ContextOptions& options);

// What stands in for the problem's own. Activations of int8 hold its values
// less 128.
struct Operands {
  ConstTensorView input;
  TensorView output;
  ConvAlgorithm algorithm;
  std::optional<ConstTensorView> residual;  // By default, the problem's.
};

// The operator on the context's backend, whichever that is.
absl::StatusOr<Contender> CreateOperator(const Problem& problem,
                                         const Operands& operands,
                                         Context& context);

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_NATIVE_H_
